/* Calls liburlnorm as its users do. The first argument picks what to try. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "urlnorm.h"

#define CHECK(claim) ((claim) ? (void)0 : (fprintf(stderr, "failed: %s\n", #claim), exit(1)))
enum { THREADS = 4 };

/* Both keys of each line of stdin, a line each. */
static void print_keys(void) {
    char *line = NULL;
    size_t size;
    while (getline(&line, &size, stdin) > 0) {
        void *page, *site;
        line[strcspn(line, "\n")] = '\0';
        first_normalize_url(line, &page);
        second_normalize_url(line, &site);
        printf("%s\n%s\n", (char *)page, (char *)site);
        free_normalize_url(&page);
        free_normalize_url(site);
    }
}

static void free_every_way(void) {
    void *result = NULL;
    free_normalize_url(NULL);
    free_normalize_url(&result);
    first_normalize_url("example.com", NULL);

    first_normalize_url(NULL, &result);
    CHECK(strcmp(result, "") == 0);
    free_normalize_url(result);

    first_normalize_url("example.com", &result);
    free_normalize_url(&result);
    CHECK(result == NULL);
    free_normalize_url(&result);
}

/* Every URL differs, every eighth is junk, and the two ways to free take turns. */
static void *call_many_times(void *calls) {
    static _Atomic long serial;
    char url[96], expected[96];
    for (long i = 0; i < *(long *)calls; i++) {
        void *result;
        long n = serial++;
        int is_junk = i % 8 == 0;
        sprintf(url, is_junk ? "junk %ld" : "https://example.com/%ld?gclid=x", n);
        sprintf(expected, "http://example.com/%ld/", n);
        first_normalize_url(url, &result);
        CHECK(strcmp(result, is_junk ? "" : expected) == 0);
        free_normalize_url(i % 2 ? result : (void *)&result);
    }
    return NULL;
}

/* Prints the process's peak memory afterwards, in KiB. */
static void call_from_threads(long calls) {
    pthread_t threads[THREADS];
    long each = calls / THREADS;
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, call_many_times, &each) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
    usage.ru_maxrss /= 1024;
#endif
    printf("%ld\n", usage.ru_maxrss);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (strcmp(argv[1], "keys") == 0) {
        print_keys();
    } else if (strcmp(argv[1], "free") == 0) {
        free_every_way();
    } else if (strcmp(argv[1], "threads") == 0) {
        call_from_threads(100000); /* These threads also race to start Python. */
        call_from_threads(1000000);
    } else if (strcmp(argv[1], "interrupt") == 0) {
        signal(SIGINT, SIG_DFL);
        CHECK(urlnorm_start() == 0);
        raise(SIGINT);
    }
    return urlnorm_start() == 0 ? 0 : 3;
}
