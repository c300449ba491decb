/* URL keys from C, behind the interface of bs-url-normalizer's shared library.
 *
 * The environment variable URLNORM_PROFILE names the profile: "standard-2" (the default),
 * "momentum", or the path of a rule file. It is read once. Any thread may call any function.
 */
#ifndef URLNORM_H
#define URLNORM_H

#ifdef __cplusplus
extern "C" {
#endif

/* Set *result to the page key (n1url) or the site key (n2url) of the UTF-8 string src.
 * It is a C string, empty where there is no key, and NULL only if memory has run out.
 * Under "momentum", a URL with a bad % escape comes back unchanged. */
void first_normalize_url(char* src, void** result);
void second_normalize_url(char* src, void** result);

/* Free a result, given as &result (which is then set to NULL) or as result. NULL is ignored. */
void free_normalize_url(void** result);

/* Start now rather than at the first call. Returns 0, or -1 if Python or the profile cannot be
 * loaded: the cause is then on stderr, and every key is empty. */
int urlnorm_start(void);

#ifdef __cplusplus
}
#endif

#endif
