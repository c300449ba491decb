/* Holds the vector scans against the portable ones, and prints the name of those it ran. */
#include <stdio.h>
#include <stdlib.h>

#include "scan.h"

enum { HOST, PATH, QUERY, WATCHED, LONGEST = 200 };

static void define(int index, const char *members, uint8_t no_dot_after) {
    define_class(index, (const uint8_t *)members, strlen(members), no_dot_after);
}

/* Every answer that the scans give for this text, folded into one number. */
static uint64_t answers(const uint8_t *text, ptrdiff_t size) {
    static uint8_t marks[2 * MARK_BYTES];
    Runs runs = runs_of(HOST, PATH, text, size);
    uint64_t folded = run_of(PATH, text, size) * 251 + run_of(HOST, text, size);
    folded = ((folded * 251 + runs.last_label) * 251 + runs.host_end) * 251 + runs.path_end;
    Members members = members_of(HOST, text, size);
    for (int k = 0; k < 4; k++) folded = folded * 251 + members.of[k];
    folded = folded * 251 + find_param(HOST, '%', text, size);
    mark_query(QUERY, WATCHED, text, size, marks);
    for (ptrdiff_t i = 0; i < size; i++)
        for (int bitmap = 0; bitmap < 2; bitmap++)
            folded = folded * 251 + next_mark(marks + bitmap * MARK_BYTES, i);
    int64_t numbers[LONGEST + NUMBER_PADDING] = {0}, ranks[LONGEST + NUMBER_PADDING];
    for (ptrdiff_t i = 0; i < size / 3; i++) memcpy(&numbers[i], text + 3 * i, 8);
    rank_numbers(numbers, size / 3, ranks);
    for (ptrdiff_t i = 0; i < size / 3; i++) folded = folded * 251 + ranks[i];
    return folded;
}

int main(void) {
    static const char awkward[] = "../%%%+&=20F41f\x80\xff ZyyJJ";
    uint8_t text[LONGEST + PADDING];
    define(HOST, "az0124.", '.');
    define(PATH, "azZF0124./", '/');
    define(QUERY, "azAZFf0124.yJ", 0);
    define(WATCHED, "azAZFf0124.yJ@", 0);
    srand(1);
    for (int round = 0; round < 20000; round++) {
        int rarity = 1 + rand() % 60;
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = rand() % rarity ? 'a' : awkward[rand() % (sizeof awkward - 1)];
        ptrdiff_t size = rand() % LONGEST;
        use_vectors(0);
        uint64_t expected = answers(text, size);
        use_vectors(1);
        if (answers(text, size) != expected) return printf("round %d differs\n", round), 1;
    }
    puts(use_vectors(1));
    return 0;
}
