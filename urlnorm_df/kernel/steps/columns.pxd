# The last step: a writer for each column, under the column's name in the definition.
#
# A writer lays its text at `out`, where there is room for `most_bytes`, or else gives a part of
# what another wrote for this row.

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport strlen

from urlnorm_df.kernel.base.chars cimport BROWSER_CREDENTIALS, BROWSER_FRAGMENT, BROWSER_QUERY
from urlnorm_df.kernel.base.escapes cimport put_decoded, put_encoded, put_high_escaped
from urlnorm_df.kernel.base.table cimport Table
from urlnorm_df.kernel.base.text cimport (
    Span, after, between, find, is_utf8, put, put_byte, put_short, put_word, span,
)
from urlnorm_df.kernel.base.xxh64 cimport xxh64
from urlnorm_df.kernel.steps.browser cimport port_number
from urlnorm_df.kernel.steps.clean_links cimport put_clean_link
from urlnorm_df.kernel.steps.domains cimport registrable_domain
from urlnorm_df.kernel.steps.keys cimport page_key, site_key
from urlnorm_df.kernel.steps.matching cimport Search, open_search, visit_page, visit_wrappers
from urlnorm_df.kernel.steps.page cimport whole_host
from urlnorm_df.kernel.steps.parts cimport first_value_in_any_case, password_of, username_of
from urlnorm_df.kernel.steps.query cimport (
    Param, Query, first_value, next_param, open_query, slice_of, value_of,
)
from urlnorm_df.kernel.steps.resolving cimport put_resolved
from urlnorm_df.kernel.steps.routes cimport put_route
from urlnorm_df.kernel.steps.sites cimport may_have_site
from urlnorm_df.kernel.steps.standard cimport host_of_page_key
from urlnorm_df.kernel.steps.workspace cimport (
    KEY_GROWTH, MAX_NAME_BYTES, MAX_ROUTE_BYTES, KnownHost, Page, Row, Url,
)
from urlnorm_df.kernel.steps.writing cimport put_url, put_written_path


# Text, or a number in `size`. A null starts at NULL, and a row to defer has the size -1 as well.
cdef struct Value:
    const uint8_t* start
    int64_t size


# The twin of `Column.given`.
cdef struct Given:
    const Table* index
    Span text


ctypedef Value (*Writer)(Row* row, const Given* given, uint8_t* out) noexcept nogil


cdef inline Writer writer_for(str column) except NULL:
    writers = {
        "n1url": <size_t>write_n1url,
        "n2url": <size_t>write_n2url,
        "r1url": <size_t>write_r1url,
        "r2url": <size_t>write_r2url,
        "curl": <size_t>write_curl,
        "clean_url": <size_t>write_clean_url,
        "url_host": <size_t>write_url_host,
        "url_domain": <size_t>write_url_domain,
        "url_via": <size_t>write_url_via,
        "url_route": <size_t>write_url_route,
        "url_error": <size_t>write_url_error,
        "n1hash": <size_t>write_n1hash,
        "n2hash": <size_t>write_n2hash,
        "page_entry": <size_t>write_page_entry,
        "wrapper_entry": <size_t>write_wrapper_entry,
        "scheme": <size_t>write_scheme,
        "username": <size_t>write_username,
        "password": <size_t>write_password,
        "host": <size_t>write_host,
        "port": <size_t>write_port,
        "path": <size_t>write_path,
        "query": <size_t>write_query,
        "fragment": <size_t>write_fragment,
        "query_param": <size_t>write_query_param,
        "query_param_in_any_case": <size_t>write_query_param_in_any_case,
        "query_pairs": <size_t>write_query_pairs,
        "resolved_url": <size_t>write_resolved_url,
    }
    return <Writer><size_t>writers.get(column, <size_t>defer)


cdef inline Py_ssize_t most_bytes(const Row* row) noexcept nogil:
    """Escapes and digests lengthen a URL, an alias may give a longer host, and a rule a route."""
    cdef Py_ssize_t link_size = row.link.url.text.size * row.link.is_set + row.fetched.text.size
    cdef Py_ssize_t given_size = MAX_NAME_BYTES + 2 * MAX_ROUTE_BYTES + row.app_key.size
    return KEY_GROWTH * (row.page.url.text.size + link_size) + given_size


cdef inline Value text(const uint8_t* start, const uint8_t* end) noexcept nogil:
    return Value(start, end - start)


cdef inline Value text_or_null(const uint8_t* start, const uint8_t* end) noexcept nogil:
    return text(start, end) if end > start else null()


cdef inline Value encoded(uint8_t* out, Span part, int kept) noexcept nogil:
    return text(out, put_encoded(out, part, kept)) if part.size else null()


cdef inline Value number(int64_t value) noexcept nogil:
    return Value(<const uint8_t*>b"", value)


cdef inline Value null() noexcept nogil:
    return Value(NULL, 0)


cdef inline Value defer(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return Value(NULL, -1)


cdef inline Value write_n1url(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    row.n1url = NULL if row.page.home_keeps_label else out
    return text(out, page_key(row, out, host_of_page_key(row)))


cdef inline Value write_n2url(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    cdef const Page* page = row.page
    cdef Span host = page.desktop_host
    if row.n1url and not (row.app_key.size or page.has_port or may_have_site(page, host)):
        return Value(row.n1url, strlen(b"http://") + host.size)
    return text(out, site_key(row, out, host, page.desktop_rules))


cdef inline Value write_r1url(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return text(out, page_key(row, out, row.page.host))


cdef inline Value write_r2url(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return text(out, site_key(row, out, row.page.host, row.page.host_rules))


cdef inline Value write_curl(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    if row.page.is_app_key:
        return text(out, put(out, row.app_key))
    cdef const Url* url = &row.fetched if row.fetched.text.size else &row.page.url
    return text(out, put_url(out, url, row.page.fragment, row.work.rules.go))


cdef inline Value write_clean_url(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    cdef uint8_t* end = put_clean_link(row, out)
    return text(out, end) if end else defer(row, given, out)


cdef inline Value write_url_host(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return null() if row.app_key.size else text(out, put(out, row.page.desktop_host))


cdef inline Value write_url_domain(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    if row.app_key.size:
        return null()
    cdef const Table* suffixes = given.index
    cdef KnownHost* known = row.page.known_host
    cdef Span host = whole_host(row.work, row.page, row.work.scratch.write_url_domain)
    if known.suffixes != suffixes or known.is_renamed:
        known.domain_size = registrable_domain(suffixes, host, row.work.rules.go).size
        known.suffixes = suffixes
    return text_or_null(out, put_short(out, after(host, host.size - known.domain_size)))


cdef inline Value write_url_via(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return text(out, put(out, row.via)) if row.via.size else null()


cdef inline Value write_url_route(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return text(out, put_route(row, out))


cdef inline Value write_url_error(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    """A row with an error comes to no writer."""
    return null()


cdef inline Value write_n1hash(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return number(xxh64(between(out, page_key(row, out, host_of_page_key(row)))))


cdef inline Value write_n2hash(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    cdef Value key = write_n2url(row, given, out)
    return number(xxh64(span(key.start, key.size)))


cdef inline Value write_page_entry(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    cdef Search search
    open_search(&search, given.index, row)
    visit_page(&search)
    return defer(row, given, out) if search.look_ups_left < 0 else number(search.best)


cdef inline Value write_wrapper_entry(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    """It must be a task's last column, since it leaves the row at a wrapper."""
    cdef Search search
    if not (row.via.size or row.link.is_set):
        return number(0)
    open_search(&search, given.index, row)
    visit_page(&search)
    visit_wrappers(&search)
    return defer(row, given, out) if search.look_ups_left < 0 else number(search.best)


cdef inline Value write_scheme(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return text(out, put_word(out, b"https") - 1 + row.page.url.https)


cdef inline Value write_username(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return encoded(out, username_of(row.page.url.credentials), BROWSER_CREDENTIALS)


cdef inline Value write_password(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return encoded(out, password_of(row.page.url.credentials), BROWSER_CREDENTIALS)


cdef inline Value write_host(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return text(out, put(out, row.page.url.host))


cdef inline Value write_port(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return number(port_number(row.page.url.port)) if row.page.url.port.size else null()


cdef inline Value write_path(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return text(out, put_written_path(out, &row.page.url, False))


cdef inline Value write_query(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return encoded(out, row.page.url.query, BROWSER_QUERY)


cdef inline Value write_fragment(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return encoded(out, row.page.url.fragment, BROWSER_FRAGMENT)


cdef inline Value write_query_param(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    cdef Span value, query = row.page.url.query
    if not (query.size and first_value(row.work, query, given.text, &value)):
        return null()
    return decoded(row, out, value)


cdef inline Value write_query_param_in_any_case(
    Row* row, const Given* given, uint8_t* out
) noexcept nogil:
    cdef Span value, query = row.page.url.query
    if not (query.size and first_value_in_any_case(row.work, query, given.text, &value)):
        return null()
    return decoded(row, out, value)


cdef inline Value write_query_pairs(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    """See `joined_pairs` in definition/parts.py."""
    if not row.page.url.query.size:
        return text(out, out)
    cdef Query query = open_query(row.work, row.page.url.query)
    cdef Param param
    cdef uint8_t* end = out
    cdef Span name
    cdef Value part
    cdef int i
    while next_param(&query, &param, row.work.pair_names):
        name = slice_of(&query, param.name_start, param.name_end)
        for i in range(2):
            end = put_byte(put_byte(end, 0), c',')
            part = decoded(row, end, value_of(&query, &param) if i else name)
            if find(span(part.start, part.size), 0) < part.size:
                return defer(row, given, out)
            end += part.size
    return text(out, end)


cdef inline Value decoded(Row* row, uint8_t* out, Span value) noexcept nogil:
    value = between(row.work.scratch.decoded, put_decoded(row.work.scratch.decoded, value, True))
    return text(out, put(out, value) if is_utf8(value) else put_high_escaped(out, value))


cdef inline Value write_resolved_url(Row* row, const Given* given, uint8_t* out) noexcept nogil:
    return text(out, put_resolved(out, &row.page.url))
