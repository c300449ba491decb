# Host names: the twin of syntax/hosts.py. The definition is asked once about each odd one.

from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memmove, memset

from urlnorm_df.kernel.base.chars cimport DIGITS, HOST_NAME, holds_only, is_in
from urlnorm_df.kernel.base.escapes cimport hex_value
from urlnorm_df.kernel.base.table cimport clear, insert, look_up
from urlnorm_df.kernel.base.text cimport (
    Span, after, after_last, between, ends_with, find, has_at, has_bytes, is_word, put, put_byte,
    put_lower, put_word, span, starts_with,
)
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, MAX_NAME_BYTES, MAX_WRITTEN_BYTES, OK, REMEMBERED_HOSTS, REMEMBERED_HOST_BYTES,
    ParsedHosts, Status, Workspace,
)


cdef enum:
    IPV6_PIECES = 8


cdef inline bint is_dotted_quad(Span name) noexcept nogil:
    """Whether it is an IPv4 address as the URL Standard writes one."""
    cdef Py_ssize_t i, digits = 0, number = 0, dots = 0
    for i in range(name.size):
        if name.start[i] == c'.' and digits:
            dots += 1
            digits = number = 0
        elif is_in(DIGITS, name.start[i]) and not (digits and number == 0):
            number = number * 10 + name.start[i] - c'0'
            digits += 1
            if number > 255:
                return False
        else:
            return False
    return dots == 3 and digits > 0


cdef inline bint stands_as_written(Span name) noexcept nogil:
    """Whether a run of HOST_NAME is valid, and is its own normal form, under both parsers."""
    if not 0 < name.size <= MAX_NAME_BYTES or name.start[0] == c'.' or ends_with(name, c'.'):
        return False
    if is_in(DIGITS, name.start[after_last(name, c'.')]):
        return is_dotted_quad(name)
    return not (is_word(name, b"http") or is_word(name, b"https"))


cdef inline Status read_host(
    Workspace* work, Span written, uint8_t* out, Span* host
) noexcept nogil:
    cdef uint16_t pieces[IPV6_PIECES]
    if written.size > MAX_WRITTEN_BYTES:
        return DEFER
    host[0] = between(out, put_lower(out, written))
    if holds_only(host[0], HOST_NAME) and stands_as_written(host[0]):
        return OK
    if has_at(written, 0, c'[') and ends_with(written, c']'):
        if read_ipv6(span(written.start + 1, written.size - 2), pieces):
            if not work.rules.go:  # Go leaves an address as it came.
                host[0] = between(out, put_ipv6(out, pieces))
            return OK

    # An answer is its status, its size and its bytes.
    cdef const uint8_t* answer = <const uint8_t*>look_up(&work.parsed_hosts.table, written)
    if not answer:
        answer = ask_definition(&work.parsed_hosts, written)
    host[0] = between(out, put(out, span(answer + 2, answer[1])))
    return <Status>answer[0]


cdef inline const uint8_t* ask_definition(ParsedHosts* known, Span written) noexcept nogil:
    cdef Py_ssize_t size = 0, most = written.size + 2 + MAX_NAME_BYTES
    if known.table.count == REMEMBERED_HOSTS or known.text_used + most > REMEMBERED_HOST_BYTES:
        forget_hosts(known)
    cdef uint8_t* key = known.text + known.text_used
    cdef uint8_t* answer = put(key, written)
    answer[0] = known.parse(known.owner, written, answer + 2, &size)
    answer[1] = size
    insert(&known.table, span(key, written.size), answer)
    known.text_used += written.size + 2 + size
    return answer


cdef inline void forget_hosts(ParsedHosts* known) noexcept nogil:
    clear(&known.table)
    known.text_used = 0


cdef inline bint read_ipv6(Span text, uint16_t* pieces) noexcept nogil:
    """False for all but a valid address of hex pieces alone."""
    cdef Py_ssize_t i, size, count = 0, compress = -1
    if starts_with(text, b"::"):
        text, compress = after(text, 2), 0
    while text.size:
        size = find(text, c':')
        if count == IPV6_PIECES or not 1 <= size <= 4 or size + 1 == text.size:
            return False
        pieces[count] = 0
        for i in range(size):
            if hex_value(text.start[i]) < 0:
                return False
            pieces[count] = pieces[count] * 16 + hex_value(text.start[i])
        count += 1
        text = after(text, min(size + 1, text.size))
        if compress < 0 and has_at(text, 0, c':'):
            text, compress = after(text, 1), count
    if compress < 0 or count == IPV6_PIECES:
        return compress < 0 and count == IPV6_PIECES
    memmove(pieces + compress + IPV6_PIECES - count, pieces + compress, 2 * (count - compress))
    memset(pieces + compress, 0, 2 * (IPV6_PIECES - count))
    return True


cdef inline uint8_t* put_ipv6(uint8_t* out, const uint16_t* pieces) noexcept nogil:
    """In brackets, with `::` for the first of the longest runs of two zeros or more."""
    cdef const char* digits = b"0123456789abcdef"
    cdef int i, shift, zeros = 0, longest = 1, compress = IPV6_PIECES
    for i in range(IPV6_PIECES):
        zeros = 0 if pieces[i] else zeros + 1
        if zeros > longest:
            longest, compress = zeros, i + 1 - zeros
    out = put_byte(out, c'[')
    for i in range(IPV6_PIECES):
        if i == compress:
            out = put_word(out, b"::")
        elif not compress < i < compress + longest:
            if 0 < i != compress + longest:
                out = put_byte(out, c':')
            for shift in range(12, -1, -4):
                if pieces[i] >> shift or shift == 0:
                    out = put_byte(out, digits[pieces[i] >> shift & 15])
    return put_byte(out, c']')


cdef inline Span parent_of(Span host) noexcept nogil:
    """What follows the first dot; empty if there is none."""
    return after(host, min(find(host, c'.') + 1, host.size))


cdef inline bint is_www(Span host) noexcept nogil:
    return has_bytes(host.start, b"www.") & (after_last(host, c'.') > 4)


cdef inline Span without_www(Span host) noexcept nogil:
    # The first goes without a branch, since half of all hosts have one.
    host = after(host, 4 * is_www(host))
    while has_bytes(host.start, b"www.") and is_www(host):
        host = after(host, 4)
    return host
