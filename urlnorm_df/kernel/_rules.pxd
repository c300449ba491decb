from urlnorm_df.kernel.base.memory cimport Arena
from urlnorm_df.kernel.base.table cimport Table
from urlnorm_df.kernel.steps.model cimport Rules


cdef class CompiledRules:
    cdef Arena arena
    cdef Rules rules


cdef class CompiledIndex:
    cdef Arena arena
    cdef Table nodes
