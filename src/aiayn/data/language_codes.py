"""Maps a language code to its base language, so that `de`, `deu` and `de-AT` get the same rules."""

from functools import cache

import langcodes


@cache
def base_language(code: str) -> str:
    """Return the language's shortest code, with no region or script.

    A name that is not a valid language tag, such as `simple`, is returned unchanged.
    """
    if not langcodes.tag_is_valid(code):
        return code
    return langcodes.Language.get(code).prefer_macrolanguage().language or code
