"""Keeps credentials out of messages and logs, which quote URLs and whatever a server answers."""

import binascii
import re
from urllib.parse import quote

MASK = "****"

# A password may hold an unescaped "/" or "@", so the login extends to the URL's last "@".
_URL = re.compile(r"://(?!/)\S+")
_LOGIN = re.compile(r"^://(?=[^/]*[:@]).*@")
_CONDA_TOKEN = re.compile(r"(?<=/t/)[^/?]+(?=/)")
# Libraries also quote a URL without its host, as in "with url: /file?token=...".
_BARE_QUERY = re.compile(r"(?<=url: )/\S+|(?<=\S)\?[\w.%~-]+=(?!=)\S*")


def redact(text: str, username: str | None = None, password: str | None = None) -> str:
    """Returns the text with the logins, queries and conda tokens of its URLs masked.

    `password` is masked wherever it appears: plain, URL-quoted, or encoded with `username` as in a
    Basic authorization header.
    """
    if password:
        pair = f"{username or ''}:{password}".encode("latin-1", "replace")
        header = binascii.b2a_base64(pair, newline=False).decode()
        for secret in (header, quote(password, safe=""), password):
            text = text.replace(secret, MASK)
    return _BARE_QUERY.sub(_mask_url, _URL.sub(_mask_url, text))


def without_login(url: str) -> str:
    """Returns the URL with only its login masked.

    Lock files store the result, so its spelling must never change.
    """
    return re.sub(r"(?<=://)[^/\s]*@", "****@", url)


def _mask_url(found: re.Match[str]) -> str:
    url = found[0].rstrip("'\"):,")
    closing = found[0][len(url) :]
    address, mark, query = url.partition("?")
    if "@" in query and _LOGIN.match(url):
        # The "?" may be in a password, or the "@" in a token, so neither side is safe to show.
        return f"://{MASK}{closing}"
    address = _CONDA_TOKEN.sub(MASK, _LOGIN.sub(f"://{MASK}@", address))
    return f"{address}{mark}{MASK if query else ''}{closing}"
