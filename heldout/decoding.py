"""Asks chardet which encoding a file is in."""

# Enough to tell the Unicode encodings apart.
OPENING_BYTES = 256

_UNICODE = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# The code pages that Windows saves in.
_CODE_PAGES = ("cp1252", "cp1250", "cp1251", "cp1253", "cp932", "gb18030", "cp949")


def encoding_of(data: bytes, *, code_pages: bool = False) -> str:
    """The likeliest encoding, which is Unicode unless `code_pages`. `data` may be cut off."""
    import chardet  # Slow to load, and many commands read no file.

    guess = chardet.detect(
        data,
        include_encodings=[*_UNICODE, *(_CODE_PAGES if code_pages else ())],
        no_match_encoding="utf-8",
        compat_names=False,
    )
    return guess["encoding"] or "utf-8"
