"""Take keys, tokens, passwords and private passages out of text, before it is stored.

A secret is known by its issuer's prefix or by the words before it, never by looking random: hashes and ids do too.
"""

import re
from collections.abc import Mapping
from typing import Any

REDACTED = "[redacted]"

# An opening with no end hides the rest: the text may have been cut short.
_PRIVATE_TAG = re.compile(r"<(/?)private(?: [\w-]{1,40}=[^<>]{1,200}(?<!/))? ?>", re.IGNORECASE)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:.*?(?:-----END [A-Z0-9 ]{0,50}-----|\Z))", re.DOTALL
)

_PREFIXES = (
    r"sk-|[sr]k_(?:live|test)_|sk_|whsec_|gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt|sa|c)[-_]|xox[abeprs]-|xapp-|hf_|npm_"
    r"|pypi-|gsk_|xai-|pplx-|tvly-|r8_|nvapi-|lsv2_|pcsk_|do[opr]_v1_|shp(?:at|ca|pa|ss)_|lin_api_|ntn_|secret_|sbp_"
    r"|sb_secret_|dckr_pat_|sntry[su]_|tskey-|figd_|pul-|dapi|GOCSPX-|ATATT|PMAK-|NRAK-|AIza|AGE-SECRET-KEY-|cn_"
)
_TOKEN = re.compile(
    # An escaped line break, as in JSON, may stand right before it.
    rf"(?:(?<![\w-])|(?<=\\[nt]))(?:(?:{_PREFIXES})(?P<random>[\w-]{{16,}}+)"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|(?:SG|ya29|hv[sb]|dp\.pt)\.[\w-]{20,}+(?:\.[\w-]++)*+"
    r"|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"
    r"|\d{8,10}:AA[\w-]{33}\b)",
    re.ASCII,
)
_RANDOM = re.compile(r"(?<![^\W_])(?=[A-Za-z]*+\d|[A-Z]*+[a-z]++[A-Z]{2})[^\W_]{12}|[A-Z][a-z]?[A-Z][a-z]{1,2}[A-Z]")

_HOST = r"(?:localhost|[\w-]{1,63}+(?:(?:\.[\w-]{1,63}+){1,9}+|:\d{2,5}+))[:/?,;]"
# The last group of each is the secret.
_IN_CONTEXT = (
    # This comes first, for a password with / ? # or @ in it. It runs past no other URL, and no unmistakable host.
    re.compile(rf"://[\w.-]{{2,99}}+:(?!\d{{1,5}}[/?#])((?:(?!://|@{_HOST})[^\s\"]){{1,100}}[^\s\"@/])@(?!sha256:)\w"),
    re.compile(r"://[^\s:/]{0,200}+:(?!\d{1,5}(?:[/?#]|$))([^\s/?#\"]{1,300})@"),
    re.compile(r"://(?=[A-Za-z]{0,40}\d)([A-Za-z0-9]{24,200})@"),  # a token as the user's name
    re.compile(r"(?i:<(?:password|passphrase|secret|token|api_?key)>)([^\s<>]{4,500})</"),
    re.compile(r"(?i:\b(?:user|grant|role) [^\n]{1,200}? identified (?:with \w{1,40} )?by )['\"]([^\n'\"]{1,200})"),
    re.compile(r"\bmachine \S{1,200}+\s{1,20}login \S{1,200}+\s{1,20}password (\S++)"),
    re.compile(r"://(?:hooks\.slack\.com/\w{1,20}|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,}+)"),
    re.compile(r"(?i:\bauthorization[\"']?[:=] ?[\"']?(?:bearer|basic|token) )([\w.~+/=-]{6,}+)"),
    re.compile(r"\b[Bb]earer (?=[A-Za-z._~+/-]{0,40}\d)([\w.~+/=-]{12,}+)"),
    re.compile(r"(?i:\b(?:set-)?cookie: )(?=[\w-]{1,60}=)([^\n\"']++)"),
    re.compile(r"\bcurl [^\n]{0,300}?(?<= )(?:-u|--user)[ =]?[\"']?[^\s:]{1,100}+:([^\s\"']++)"),
    re.compile(r"\b(?:mysql\w{0,5}|mariadb) [^\n]{0,300}?(?<= )-p[\"']?([^\s\"']++)"),
    re.compile(r"\b(?:sshpass|docker login|redis-cli)[^\n]{0,300}? -[pa] [\"']?([^\s\"']++)"),
)

_PASSWORD = r"pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd)"
_NAME = (
    rf"(?P<password>{_PASSWORD})|secret|token|credentials?|(?<![a-z])(?:auth|sig)|(?<=-)signature"
    r"|(?-i:(?<=[A-Z])(?<!CACHE)(?<!PARTITION)(?<!SORT)(?<!PRIMARY)(?<!FOREIGN)(?<!ROUTING)(?<!STORAGE)_KEY)|key-data"
    r"|(?:api|access|secret|private|account|signing|encryption|master|license|app)[ _-]?key(?:_base)?"
)
_SECRET_NAME = re.compile(rf"(?:{_NAME})$", re.IGNORECASE)
_NAMED = re.compile(
    rf"(?:--[a-z-]{{0,30}}?(?:password|token|secret|api-key) "
    rf"|(?:{_NAME})(?:\\?[\"']? {{0,20}}(?::=|=>|[:=](?![:=])) {{0,20}}"
    rf"|(?P<prose>(?<!pass)(?: for \S{{1,40}})? (?:is|was|to):? |(?<=password) (?=['\"]))))"
    r"(?:\\?(?P<quote>[\"'`])(?P<quoted>[^\n]{1,500}?)\\?(?P=quote)|(?P<bare>[^\s\"'`,;&]++)"
    # More of a password, and not the next field of a query or a connection string.
    r"(?P<tail>(?:[,;&][^\s\"'`,;&=:]++(?![=:]))*+))",
    re.IGNORECASE,
)
# What code and manuals put where a secret would be.
_STAND_IN = re.compile(
    r"\$[{(A-Z_]|[<{\[(]|%(?:[({]|[a-z]\b|[A-Za-z_]{3}\w*+%)|\*(?:\*|[A-Za-z_.]*+\W*+$)"
    r"|\.\.\.|…|(?i:your|xxx|example|changeme)|~?\.{0,2}/[a-z.]++/"
)
# A word that ends a line after "password: " is a setting, unless it is a type or a remark.
_SETTING = re.compile(
    r"(?!(?:string|text|bytes|bool|boolean|required|optional|null|none|undefined|true|false|unknown|missing|hidden|same|wrong"
    r"|incorrect|invalid|empty|unset|unchanged|changed|updated|reset|password)\b)[a-z-]{4,100}+\r?(?:\n|\Z)"
)
_CODE = re.compile(r"[A-Za-z_][\w.]*+[(\[]|[A-Za-z_]++\d?(?:\.[A-Za-z_]++)++\W*+$|[A-Za-z]*+(?:_[A-Za-z]++)++\W*+$")
_WORD = re.compile(r"(?:[A-Z]?[a-z]++-?)++\W*+|[A-Z]++\W*+|\d{1,5}\W*+|\W++")


def scrub(text: str) -> str:
    """`text` without what is in <private> tags, and with each secret replaced by "[redacted]"."""
    text = _PRIVATE_KEY.sub(REDACTED, _without_private(text))
    text = _TOKEN.sub(lambda match: REDACTED if _is_token(match["random"]) else match[0], text)
    for pattern in _IN_CONTEXT:
        text = pattern.sub(lambda match: match[0] if _STAND_IN.match(match[1]) else _hidden(match, 1), text)
    return _NAMED.sub(_without_value, text)


def scrub_value(value: Any) -> Any:
    """`scrub` for each text in a JSON value. A key such as "password" gives its value away too."""
    if isinstance(value, Mapping):
        return {
            key: REDACTED if isinstance(item, str) and _is_named_secret(str(key), item) else scrub_value(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return type(value)(map(scrub_value, value))
    return scrub(value) if isinstance(value, str) else value


def _without_private(text: str) -> str:
    kept, start, depth = [], 0, 0
    for tag in _PRIVATE_TAG.finditer(text):
        if not depth:
            kept.append(text[start : tag.start()])
        depth = max(0, depth + (-1 if tag[1] else 1))
        start = tag.end()
    return "".join(kept) + ("" if depth else text[start:])


def _is_token(random: str | None) -> bool:
    """After a prefix, words are a name, such as "sk-learn-compatible-models"."""
    return random is None or bool(_RANDOM.search(random))


def _is_named_secret(name: str, value: str) -> bool:
    match = _SECRET_NAME.search(name[-40:])
    return match is not None and _is_secret(value, is_password=bool(match["password"]), is_literal=True)


def _without_value(match: re.Match[str]) -> str:
    group = "quoted" if match["quoted"] else "bare"
    value, before = match[group], match.string[match.start() : match.start(group)]
    is_password = bool(match["password"]) or "password" in before
    # PASSWORD=word is a setting, while "password: required" and "password = entered" are prose or code.
    is_literal = group == "quoted" or (before.endswith("=") and before.isupper() and " " not in before)
    is_literal |= before.lower() == "password: " and bool(_SETTING.match(match.string, match.start(group)))
    if match["prose"] and not is_literal:
        is_password = is_password and bool(re.search(r"\d", value))
    tail = match["tail"] if is_password else None
    if tail and _is_secret(value + tail * is_literal, is_password=True, is_literal=is_literal):
        return before + REDACTED
    if _is_secret(value, is_password=is_password, is_literal=is_literal):
        return _hidden(match, group)
    return match[0]


def _is_secret(value: str, *, is_password: bool, is_literal: bool) -> bool:
    if not value or _STAND_IN.match(value) or (not is_literal and (_CODE.match(value) or _WORD.fullmatch(value))):
        return False
    if is_password:
        return len(value) >= 4
    return len(value) >= 8 and " " not in value and bool(re.search(r"\d", value) or _RANDOM.search(value))


def _hidden(match: re.Match[str], group: int | str) -> str:
    return match.string[match.start() : match.start(group)] + REDACTED + match.string[match.end(group) : match.end()]
