"""Key one flat Arrow array or one value: on the compiled kernel, or without it if it is missing."""

try:
    from urlnorm_df.kernel.compiled import key_array, key_one

    LOADED = True
except ImportError:
    from urlnorm_df.kernel.interpreted import key_array, key_one

    LOADED = False

__all__ = ["LOADED", "key_array", "key_one"]
