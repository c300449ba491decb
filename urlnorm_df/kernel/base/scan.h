/* Scans and copies that take many bytes at a time.
 *
 * Every function here may read, and copy_padded may write, up to PADDING bytes past the end of
 * its text. No result depends on those bytes, but the caller must own them.
 *
 * The vector code is chosen when the module loads, never when it is built.
 */
#ifndef URLNORM_SCAN_H
#define URLNORM_SCAN_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define PADDING 96

#ifdef __GNUC__
#define ALWAYS_INLINE inline __attribute__((always_inline))
#else
#define ALWAYS_INLINE inline
#endif

#if defined(__GNUC__) && defined(__x86_64__)
#define URLNORM_AVX2
#include <immintrin.h>
#elif defined(__GNUC__) && defined(__aarch64__) && !defined(__AARCH64EB__)
#define URLNORM_NEON
#include <arm_neon.h>
#endif

typedef struct {
    /* Bit h of by_low_nibble[l] tells whether the ASCII byte 0xhl is a member. */
    uint8_t by_low_nibble[16];
    /* A run also stops at a dot that follows this byte: ".." in a host, "/." in a path. */
    uint8_t no_dot_after;
    uint8_t members[256];
} CharClass;

static CharClass char_classes[64];
static int vectors_in_use;

static inline void define_class(int index, const uint8_t *members, size_t count, uint8_t no_dot_after) {
    CharClass *chars = &char_classes[index];
    chars->no_dot_after = no_dot_after;
    for (size_t i = 0; i < count; i++) {
        chars->members[members[i]] = 1;
        chars->by_low_nibble[members[i] & 15] |= (uint8_t)(1u << (members[i] >> 4));
    }
}

static inline int is_in(int index, uint8_t byte) { return char_classes[index].members[byte]; }

static inline int upper_hex_value(uint8_t byte) {
    if (byte >= '0' && byte <= '9') return byte - '0';
    return byte >= 'A' && byte <= 'F' ? byte - 'A' + 10 : -1;
}

static ALWAYS_INLINE int hex_value(uint8_t byte) {
    if ((uint8_t)(byte - '0') < 10) return byte - '0';
    return (uint8_t)((byte | 32) - 'a') < 6 ? (byte | 32) - 'a' + 10 : -1;
}

/* The byte that two hex digits stand for, or -1. GCC takes the loops that decode for cold. */
static ALWAYS_INLINE int hex_pair(const uint8_t *digits) {
    int high = hex_value(digits[0]), low = hex_value(digits[1]);
    return high < 0 || low < 0 ? -1 : high * 16 + low;
}

/* Where the runs of a URL's host and path stop, and where the host's last label starts. */
typedef struct {
    ptrdiff_t last_label, host_end, path_end;
} Runs;

static ptrdiff_t run_portable(const CharClass *chars, const uint8_t *text, ptrdiff_t size) {
    ptrdiff_t i = 0;
    while (i < size && chars->members[text[i]] &&
           !(text[i] == '.' && i > 0 && text[i - 1] == chars->no_dot_after))
        i++;
    return i;
}

static Runs runs_portable(const CharClass *host, const CharClass *path, const uint8_t *text,
                          ptrdiff_t size) {
    Runs runs;
    runs.last_label = runs.host_end = run_portable(host, text, size);
    while (runs.last_label > 0 && text[runs.last_label - 1] != '.') runs.last_label--;
    runs.path_end = runs.host_end + run_portable(path, text + runs.host_end, size - runs.host_end);
    return runs;
}

/* A query's marks are two bitmaps, MARK_BYTES apart, with a bit for each byte. The first marks
 * every byte outside the class. The second marks those that a key's query would spell otherwise,
 * or that delimit: all of the first but `+`, and a `%` that starts an escape that keys write.
 * Both mark the end of the text. For masks, both also mark the `y` of `yJ`, which a JWT has, and
 * `watched` holds the class and the bytes whose escapes are to be marked all the same. */
#define MARK_BYTES (65536 / 8 + 32)

static inline void set_mark(uint8_t *marks, ptrdiff_t i) { marks[i >> 3] |= 1 << (i & 7); }

static void mark_portable(const CharClass *chars, const CharClass *watched, const uint8_t *text,
                          ptrdiff_t size, uint8_t *marks) {
    for (int bitmap = 0; bitmap < 2; bitmap++) memset(marks + bitmap * MARK_BYTES, 0, size / 8 + 1);
    for (ptrdiff_t i = 0; i < size; i++) {
        if (chars->members[text[i]] && !(text[i] == 'y' && text[i + 1] == 'J')) continue;
        set_mark(marks, i);
        int high = upper_hex_value(text[i + 1]), low = upper_hex_value(text[i + 2]);
        int needed = text[i] == '%' && i + 2 < size && high >= 0 && low >= 0 &&
                     !watched->members[high * 16 + low] && high * 16 + low != ' ';
        if (!needed && text[i] != '+') set_mark(marks + MARK_BYTES, i);
    }
    set_mark(marks, size);
    set_mark(marks + MARK_BYTES, size);
}

/* For each of four classes, a bit for each of a text's first 64 bytes that belongs to it. */
typedef struct {
    uint64_t of[4];
} Members;

static Members members_portable(const CharClass *four, const uint8_t *text) {
    Members members = {{0}};
    for (int k = 0; k < 4; k++)
        for (int i = 0; i < 64; i++) members.of[k] |= (uint64_t)four[k].members[text[i]] << i;
    return members;
}

static ptrdiff_t param_portable(const CharClass *chars, uint8_t byte, const uint8_t *text,
                                ptrdiff_t size) {
    for (ptrdiff_t i = 1; i < size; i++)
        if (text[i - 1] == '&' && (text[i] == byte || chars->members[text[i]])) return i;
    return size;
}

static void rank_portable(const int64_t *numbers, ptrdiff_t count, int64_t *ranks) {
    for (ptrdiff_t i = 0; i < count; i++) {
        int64_t rank = 0;
        for (ptrdiff_t k = 0; k < count; k++) rank += numbers[k] < numbers[i];
        ranks[i] = rank;
    }
}

/* Each instruction set supplies these few operations; the scans below are written once. */
#if defined(URLNORM_AVX2)
#define VECTOR_NAME "avx2"
#define VECTOR_CODE __attribute__((target("avx2")))
#define VECTOR_BYTES 32
typedef __m256i Vector;
#define v_load(p) _mm256_loadu_si256((const __m256i *)(p))
#define v_table(p) _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(p)))
#define v_all(byte) _mm256_set1_epi8((char)(byte))
#define v_look_up _mm256_shuffle_epi8
#define v_equal _mm256_cmpeq_epi8
#define v_and _mm256_and_si256
#define v_or _mm256_or_si256
#define v_sub _mm256_sub_epi8
#define v_min _mm256_min_epu8
#define v_high_nibbles(v) v_and(_mm256_srli_epi16(v, 4), v_all(15))
#define v_bits(v) ((uint64_t)(uint32_t)_mm256_movemask_epi8(v))
#define vectors_available() __builtin_cpu_supports("avx2")
#elif defined(URLNORM_NEON)
#define VECTOR_NAME "neon"
#define VECTOR_CODE
#define VECTOR_BYTES 16
typedef uint8x16_t Vector;
#define v_load vld1q_u8
#define v_table vld1q_u8
#define v_all vdupq_n_u8
#define v_look_up vqtbl1q_u8
#define v_equal vceqq_u8
#define v_and vandq_u8
#define v_or vorrq_u8
#define v_sub vsubq_u8
#define v_min vminq_u8
#define v_high_nibbles(v) vshrq_n_u8(v, 4)
static inline uint64_t v_bits(Vector v) {
    Vector bits = vandq_u8(v, vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201u)));
    return vaddv_u8(vget_low_u8(bits)) | (uint64_t)vaddv_u8(vget_high_u8(bits)) << 8;
}
#define vectors_available() 1
#endif

#ifdef VECTOR_BYTES
#define v_at_most(v, byte) v_equal(v_min(v, v_all(byte)), v)

static const uint8_t BIT_OF_HIGH_NIBBLE[16] = {1, 2, 4, 8, 16, 32, 64, 128};

VECTOR_CODE static inline Vector outside(const CharClass *chars, Vector high, Vector low) {
    Vector rows = v_look_up(v_table(chars->by_low_nibble), low);
    return v_equal(v_and(rows, v_look_up(v_table(BIT_OF_HIGH_NIBBLE), high)), v_all(0));
}

VECTOR_CODE static inline Vector bytes_outside(const CharClass *chars, Vector bytes) {
    return outside(chars, v_high_nibbles(bytes), v_and(bytes, v_all(15)));
}

VECTOR_CODE static ptrdiff_t run_vector(const CharClass *chars, const uint8_t *text,
                                        ptrdiff_t size) {
    uint64_t carry = 0;
    for (ptrdiff_t i = 0; i < size; i += 64) {
        uint64_t stops = 0, dots = 0, leads = 0;
        for (int part = 0; part < 64; part += VECTOR_BYTES) {
            Vector bytes = v_load(text + i + part);
            stops |= v_bits(bytes_outside(chars, bytes)) << part;
            dots |= v_bits(v_equal(bytes, v_all('.'))) << part;
            leads |= v_bits(v_equal(bytes, v_all(chars->no_dot_after))) << part;
        }
        stops |= dots & (leads << 1 | carry);
        if (stops) {
            i += __builtin_ctzll(stops);
            return i < size ? i : size;
        }
        carry = leads >> 63;
    }
    return size;
}

VECTOR_CODE static Runs runs_vector(const CharClass *host, const CharClass *path,
                                    const uint8_t *text, ptrdiff_t size) {
    uint64_t host_stops = 0, path_stops = 0, dots = 0, slashes = 0;
    for (int part = 0; part < 64; part += VECTOR_BYTES) {
        Vector bytes = v_load(text + part);
        host_stops |= v_bits(bytes_outside(host, bytes)) << part;
        path_stops |= v_bits(bytes_outside(path, bytes)) << part;
        dots |= v_bits(v_equal(bytes, v_all('.'))) << part;
        slashes |= v_bits(v_equal(bytes, v_all('/'))) << part;
    }
    uint64_t end = (uint64_t)(size < 64) << (size & 63);
    host_stops |= (dots & dots << 1) | end;
    if (!host_stops) return runs_portable(host, path, text, size);

    Runs runs;
    uint64_t in_host = (host_stops & -host_stops) - 1;
    runs.host_end = __builtin_ctzll(host_stops);
    runs.last_label = 63 - __builtin_clzll((dots & in_host) << 1 | 1);
    path_stops = (path_stops | (dots & slashes << 1) | end) & ~in_host;
    runs.path_end =
        path_stops ? __builtin_ctzll(path_stops) : 63 + run_vector(path, text + 63, size - 63);
    return runs;
}

VECTOR_CODE static Members members_vector(const CharClass *four, const uint8_t *text) {
    Members members = {{0}};
    for (int part = 0; part < 64; part += VECTOR_BYTES)
        for (int k = 0; k < 4; k++)
            members.of[k] |= v_bits(bytes_outside(&four[k], v_load(text + part))) << part;
    for (int k = 0; k < 4; k++) members.of[k] = ~members.of[k];
    return members;
}

VECTOR_CODE static ptrdiff_t param_vector(const CharClass *chars, uint8_t byte, const uint8_t *text,
                                          ptrdiff_t size) {
    for (ptrdiff_t i = 1; i < size; i += VECTOR_BYTES) {
        Vector bytes = v_load(text + i);
        uint64_t wanted = ~v_bits(bytes_outside(chars, bytes)) | v_bits(v_equal(bytes, v_all(byte)));
        if (wanted &= v_bits(v_equal(v_load(text + i - 1), v_all('&')))) {
            i += __builtin_ctzll(wanted);
            return i < size ? i : size;
        }
    }
    return size;
}

/* The value of each upper-case hex digit; `valid` is cleared for any other byte. */
VECTOR_CODE static inline Vector hex_values(Vector bytes, Vector *valid) {
    Vector digit = v_sub(bytes, v_all('0')), letter = v_sub(bytes, v_all('A'));
    Vector is_letter = v_at_most(letter, 5);
    *valid = v_and(*valid, v_or(v_at_most(digit, 9), is_letter));
    return v_sub(digit, v_and(is_letter, v_all('A' - '0' - 10)));
}

VECTOR_CODE static void mark_vector(const CharClass *chars, const CharClass *watched,
                                    const uint8_t *text, ptrdiff_t size, uint8_t *marks) {
    for (ptrdiff_t i = 0; i <= size; i += 64) {
        uint64_t odd = 0, fine = 0, percents = 0;
        for (int part = 0; part < 64; part += VECTOR_BYTES) {
            Vector bytes = v_load(text + i + part);
            Vector next = v_load(text + i + part + 1);
            Vector token = v_and(v_equal(bytes, v_all('y')), v_equal(next, v_all('J')));
            odd |= v_bits(v_or(bytes_outside(chars, bytes), token)) << part;
            fine |= v_bits(v_equal(bytes, v_all('+'))) << part;
            percents |= v_bits(v_equal(bytes, v_all('%'))) << part;
        }
        for (int part = 0; percents && part < 64; part += VECTOR_BYTES) {
            Vector is_hex = v_all(255);
            Vector high = hex_values(v_load(text + i + part + 1), &is_hex);
            Vector low = hex_values(v_load(text + i + part + 2), &is_hex);
            Vector spaces = v_and(v_equal(high, v_all(2)), v_equal(low, v_all(0)));
            uint64_t needed = v_bits(v_and(is_hex, outside(watched, high, low)));
            fine |= percents & (needed & ~v_bits(spaces)) << part;
        }
        /* An escape that the end of the text cuts short was judged by bytes of the padding. */
        ptrdiff_t left = size - i;
        uint64_t from_end = left < 64 ? ~UINT64_C(0) << left : 0;
        uint64_t cut_short = left < 66 ? ~UINT64_C(0) << (left < 2 ? 0 : left - 2) : 0;
        uint64_t stops = (odd & ~fine) | (percents & cut_short) | from_end;
        odd |= from_end;
        memcpy(marks + i / 8, &odd, 8);
        memcpy(marks + MARK_BYTES + i / 8, &stops, 8);
    }
}

typedef int64_t Numbers __attribute__((vector_size(VECTOR_BYTES)));

VECTOR_CODE static void rank_vector(const int64_t *numbers, ptrdiff_t count, int64_t *ranks) {
    for (ptrdiff_t i = 0; i < count; i += 2 * VECTOR_BYTES / 8) {
        Numbers first, second, below_first = {0}, below_second = {0};
        memcpy(&first, numbers + i, VECTOR_BYTES);
        memcpy(&second, numbers + i + VECTOR_BYTES / 8, VECTOR_BYTES);
        for (ptrdiff_t k = 0; k < count; k++) {
            below_first -= first > numbers[k]; /* True is -1. */
            below_second -= second > numbers[k];
        }
        memcpy(ranks + i, &below_first, VECTOR_BYTES);
        memcpy(ranks + i + VECTOR_BYTES / 8, &below_second, VECTOR_BYTES);
    }
}
#else
#define VECTOR_NAME "portable"
#define vectors_available() 0
#define run_vector run_portable
#define runs_vector runs_portable
#define members_vector members_portable
#define param_vector param_portable
#define mark_vector mark_portable
#define rank_vector rank_portable
#endif

/* Turn the vector code on, where the processor has it, or off. Gives the name of what runs. */
static inline const char *use_vectors(int wanted) {
    vectors_in_use = wanted && vectors_available();
    return vectors_in_use ? VECTOR_NAME : "portable";
}

/* How many bytes at the start of the text belong to an ASCII-only class. */
static inline ptrdiff_t run_of(int index, const uint8_t *text, ptrdiff_t size) {
    const CharClass *chars = &char_classes[index];
    return vectors_in_use ? run_vector(chars, text, size) : run_portable(chars, text, size);
}

/* Both runs at once, for text that starts with a host. */
static inline Runs runs_of(int host, int path, const uint8_t *text, ptrdiff_t size) {
    return vectors_in_use ? runs_vector(&char_classes[host], &char_classes[path], text, size)
                          : runs_portable(&char_classes[host], &char_classes[path], text, size);
}

/* The four classes are the one at `index` and the next three. */
static inline Members members_of(int index, const uint8_t *text, ptrdiff_t size) {
    const CharClass *four = &char_classes[index];
    Members members = vectors_in_use ? members_vector(four, text) : members_portable(four, text);
    uint64_t in_text = ((uint64_t)(size < 64) << (size & 63)) - 1;
    for (int k = 0; k < 4; k++) members.of[k] &= in_text;
    return members;
}

/* The index of the first byte after a `&` that is this one, or in the class; or the size. */
static inline ptrdiff_t find_param(int index, uint8_t byte, const uint8_t *text, ptrdiff_t size) {
    const CharClass *chars = &char_classes[index];
    return vectors_in_use ? param_vector(chars, byte, text, size)
                          : param_portable(chars, byte, text, size);
}

/* The place of the lowest bit that is set; there must be one. */
static inline int lowest_bit(uint64_t bits) {
#ifdef __GNUC__
    return __builtin_ctzll(bits);
#else
    int place = 0;
    while (!(bits >> place & 1)) place++;
    return place;
#endif
}

static inline void mark_query(int index, int watched, const uint8_t *text, ptrdiff_t size,
                              uint8_t *marks) {
    if (vectors_in_use)
        mark_vector(&char_classes[index], &char_classes[watched], text, size, marks);
    else
        mark_portable(&char_classes[index], &char_classes[watched], text, size, marks);
}

/* For each number, how many of them are smaller. Both arrays need room for so many more. */
#define NUMBER_PADDING 8

static inline void rank_numbers(const int64_t *numbers, ptrdiff_t count, int64_t *ranks) {
    (vectors_in_use ? rank_vector : rank_portable)(numbers, count, ranks);
}

/* The first marked byte from `i` on, which must not be past the end of the text. */
static inline ptrdiff_t next_mark(const uint8_t *marks, ptrdiff_t i) {
#ifdef VECTOR_BYTES
    for (;; i += 56) {
        uint64_t word;
        memcpy(&word, marks + (i >> 3), 8);
        if (word >>= i & 7) return i + __builtin_ctzll(word);
    }
#else
    while (!(marks[i >> 3] >> (i & 7) & 1)) i++;
    return i;
#endif
}

/* The two ranges must not overlap, padding included. */
static ALWAYS_INLINE uint8_t *copy_padded(uint8_t *out, const uint8_t *text, ptrdiff_t size) {
    memcpy(out, text, 64);
    for (ptrdiff_t i = 64; i < size; i += 64) memcpy(out + i, text + i, 64);
    return out + size;
}

/* Compares four bytes. In code that it takes for cold, GCC would call memcmp. */
static inline int has_bytes(const uint8_t *text, const char *four) {
    uint32_t one, other;
    memcpy(&one, text, 4);
    memcpy(&other, four, 4);
    return one == other;
}

/* Whether the text starts with `http://` or, if `secure`, `https://`; without a branch, since
 * columns mix the two at random. */
static inline int starts_with_web_scheme(const uint8_t *text, ptrdiff_t size, int secure) {
    return has_bytes(text, "http") & has_bytes(text + 3 + secure, &"p://s://"[4 * secure]) &
           (size >= 7 + secure);
}

static const uint8_t ONES_THEN_ZEROS[64] = {
    255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255,
    255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};

/* Eight bytes from `offset` (0 to 24), with zeros in place of those past `size`. */
static inline uint64_t word_at(const uint8_t *text, ptrdiff_t size, int offset) {
    uint64_t word, mask;
    memcpy(&word, text + offset, 8);
    memcpy(&mask, ONES_THEN_ZEROS + 32 - (size < 32 ? size : 32) + offset, 8);
    return word & mask;
}

/* A number that sorts as the first eight bytes do. Compilers turn the shifts into one swap. */
static inline uint64_t sort_prefix(const uint8_t *text, ptrdiff_t size) {
    uint64_t word = word_at(text, size, 0);
    uint8_t b[8];
    memcpy(b, &word, 8);
    return (uint64_t)b[0] << 56 | (uint64_t)b[1] << 48 | (uint64_t)b[2] << 40 |
           (uint64_t)b[3] << 32 | (uint64_t)b[4] << 24 | (uint64_t)b[5] << 16 |
           (uint64_t)b[6] << 8 | (uint64_t)b[7];
}

#ifdef URLNORM_AVX2 /* These 16-byte operations need no choosing: all x86-64 has them. */
static ALWAYS_INLINE uint64_t places_of(const uint8_t *text, uint8_t byte) {
    uint64_t bits = 0;
    for (int part = 0; part < 32; part += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(text + part));
        bits |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte))) << part;
    }
    return bits;
}
#endif

/* The index of the first such byte, or the size; without a call where it comes early. */
static ALWAYS_INLINE ptrdiff_t find_byte(const uint8_t *text, ptrdiff_t size, uint8_t byte) {
#ifdef URLNORM_AVX2
    uint64_t stops = places_of(text, byte) | (uint64_t)(size <= 32) << (size & 63);
    if (stops) return __builtin_ctzll(stops);
#endif
    const uint8_t *found = memchr(text, byte, size);
    return found ? found - text : size;
}

/* The index that follows the last such byte, or 0. */
static ALWAYS_INLINE ptrdiff_t after_last_byte(const uint8_t *text, ptrdiff_t size, uint8_t byte) {
#ifdef URLNORM_AVX2
    for (; size > 32; size -= 32) {
        uint64_t bits = places_of(text + size - 32, byte);
        if (bits) return size + 32 - __builtin_clzll(bits);
    }
    return 63 - __builtin_clzll((places_of(text, byte) & ~(~UINT64_C(0) << size)) << 1 | 1);
#else
    while (size > 0 && text[size - 1] != byte) size--;
    return size;
#endif
}

#endif
