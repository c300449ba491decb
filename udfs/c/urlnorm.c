/* Starts Python, and keeps track of the strings handed out. embedded.py makes the keys.
 *
 * build.py puts this file inside cffi's glue, and defines URLNORM_PYTHON (the interpreter that
 * built it) and URLNORM_FIND_PACKAGE (Python code that puts its packages on the path).
 */
#include <dlfcn.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>

#define EXPORTED __attribute__((visibility("default")))

/* Both are in embedded.py. */
static int load_profile(void);
static char *new_key(int of_site, char *url);

/* ---- Starting ---- */

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int is_ready;

static int start_interpreter(void) {
    /* A host that loaded us privately has hidden libpython from Python's extension modules. */
    Dl_info libpython;
    if (dladdr((void *)Py_IsInitialized, &libpython))
        dlopen(libpython.dli_fname, RTLD_NOW | RTLD_GLOBAL);

    /* Isolated: the host keeps its locale, and its PATH and PYTHONPATH cannot change a key. */
    PyPreConfig early;
    PyPreConfig_InitIsolatedConfig(&early);
    early.utf8_mode = 1;
    PyStatus status = Py_PreInitialize(&early);

    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    if (!PyStatus_Exception(status))
        status = PyConfig_SetBytesString(&config, &config.executable, URLNORM_PYTHON);
    if (!PyStatus_Exception(status))
        status = Py_InitializeFromConfig(&config);
    PyConfig_Clear(&config);
    if (PyStatus_Exception(status)) {
        fprintf(stderr, "urlnorm: cannot start %s: %s\n", URLNORM_PYTHON, status.err_msg);
        return 0;
    }
    PyEval_SaveThread();
    return 1;
}

/* The host is a Python program, which has loaded us through ctypes or the like. */
static int join_interpreter(void) {
    const char *needed = Py_STRINGIFY(PY_MAJOR_VERSION) "." Py_STRINGIFY(PY_MINOR_VERSION) ".";
    if (strncmp(Py_GetVersion(), needed, strlen(needed)) != 0) {
        fprintf(stderr, "urlnorm: built for Python %sx; build it again with this one\n", needed);
        return 0;
    }
    PyGILState_STATE state = PyGILState_Ensure();
    int failed = PyRun_SimpleString(URLNORM_FIND_PACKAGE);
    PyGILState_Release(state);
    return !failed;
}

static void start(void) {
    /* Python and Polars each take over Ctrl-C when they are imported. It is the host's. */
    struct sigaction on_interrupt;
    sigaction(SIGINT, NULL, &on_interrupt);
    int has_python = Py_IsInitialized() ? join_interpreter() : start_interpreter();
    is_ready = has_python && cffi_start_python() == 0 && load_profile();
    sigaction(SIGINT, &on_interrupt, NULL);
    if (!is_ready)
        fputs("urlnorm: could not start, so every key will be empty\n", stderr);
}

EXPORTED int urlnorm_start(void) {
    pthread_once(&once, start);
    return is_ready ? 0 : -1;
}

/* ---- Results ----
 * Callers free with either `result` or `&result`. The set of live results tells which it is. */

static void *live_results;
static pthread_mutex_t live_lock = PTHREAD_MUTEX_INITIALIZER;

static int by_address(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static char *remember(char *key) {
    pthread_mutex_lock(&live_lock);
    int has_room = tsearch(key, &live_results, by_address) != NULL;
    pthread_mutex_unlock(&live_lock);
    if (has_room)
        return key;
    free(key);
    return NULL;
}

static int free_if_live(void *key) {
    pthread_mutex_lock(&live_lock);
    int is_live = tdelete(key, &live_results, by_address) != NULL;
    pthread_mutex_unlock(&live_lock);
    if (is_live)
        free(key);
    return is_live;
}

static void hand_out(int of_site, char *url, void **result) {
    if (!result)
        return;
    char *key = url && urlnorm_start() == 0 ? new_key(of_site, url) : NULL;
    if (!key)
        key = strdup("");
    *result = key ? remember(key) : NULL;
}

EXPORTED void first_normalize_url(char *src, void **result) { hand_out(0, src, result); }

EXPORTED void second_normalize_url(char *src, void **result) { hand_out(1, src, result); }

EXPORTED void free_normalize_url(void **result) {
    if (result && !free_if_live(result) && free_if_live(*result))
        *result = NULL;
}
