# The start of every row, and the choice between its two ways: the twin of definition/__init__.py.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.text cimport Span
from urlnorm_df.kernel.steps.model cimport HostRules
from urlnorm_df.kernel.steps.momentum cimport follow_go_rules, put_go_page_key, put_go_site_key
from urlnorm_df.kernel.steps.page cimport find_hosts, find_path
from urlnorm_df.kernel.steps.reading cimport read_url
from urlnorm_df.kernel.steps.standard cimport follow_rules, put_page_key, put_site_key
from urlnorm_df.kernel.steps.workspace cimport OK, Row, Status, Workspace


cdef inline Status make_row(Row* row, Span text, bint for_hosts) noexcept nogil:
    """Read the text and apply the rules. After OK, any column's writer can take the row; or with
    `for_hosts`, any of HOST_COLUMNS in kernel/tasks.py."""
    cdef Workspace* work = row.work
    cdef Status status = read_url(work, text, &work.pages[0])
    if status != OK:
        return status
    row.page, row.n1url = &work.pages[0], NULL
    row.app_key.size = row.via.size = row.fetched.text.size = row.link.is_set = 0
    if not row.page.is_app_key:
        find_hosts(work, row.page)
        if for_hosts and not (row.page.host_rules.may_leave | row.page.desktop_rules.may_leave):
            return OK
        find_path(work, row.page)
    return follow_go_rules(row) if work.rules.go else follow_rules(row)


cdef inline uint8_t* page_key(Row* row, uint8_t* out, Span host) noexcept nogil:
    return put_go_page_key(row, out, host) if row.work.rules.go else put_page_key(row, out, host)


cdef inline uint8_t* site_key(
    Row* row, uint8_t* out, Span host, const HostRules* host_rules
) noexcept nogil:
    if row.work.rules.go:
        return put_go_site_key(row, out, host, host_rules)
    return put_site_key(row, out, host, host_rules)
