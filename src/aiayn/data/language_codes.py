"""Which language a code stands for, so that `de`, `deu` and `de-AT` get the same rules."""

from functools import cache

import langcodes


@cache
def base_language(code: str) -> str:
    """The shortest code of the language, with no region or script. A name of the user's own, like `simple`, stays."""
    if not langcodes.tag_is_valid(code):
        return code
    return langcodes.Language.get(code).prefer_macrolanguage().language or code
