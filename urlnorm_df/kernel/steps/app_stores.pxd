# The key of the app that a store's page names: the twin of definition/app_stores.py.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.chars cimport APP_ID, holds_only
from urlnorm_df.kernel.base.text cimport Span, between, is_utf8
from urlnorm_df.kernel.steps.model cimport APP_STORES, Take
from urlnorm_df.kernel.steps.paths cimport Matches, begin_on_page, next_match
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, NO_MATCH, OK, Page, Status, Workspace, other_page,
)
from urlnorm_df.kernel.steps.wrappers cimport take_text


cdef inline Status find_app_key(Workspace* work, const Page* page, Span* app_key) noexcept nogil:
    """Leaves `app_key` as it is if the page names no app."""
    cdef uint8_t* out = other_page(work, page).room.text
    cdef Matches matches
    cdef const Take* take
    cdef uint8_t* end
    cdef Span app_id
    cdef Status status
    begin_on_page(&matches, work, APP_STORES, page)
    while take := <const Take*>next_match(work, &matches):
        end = out
        status = take_text(work, page, take, matches.captures, &end)
        if status == NO_MATCH:
            continue
        app_id = between(out + take.app_prefix.size, end)
        if status == DEFER or (work.rules.go and not is_utf8(app_id)):
            return DEFER
        if work.rules.go or (app_id.size and holds_only(app_id, APP_ID)):
            app_key[0] = between(out, end)
            break
    return OK
