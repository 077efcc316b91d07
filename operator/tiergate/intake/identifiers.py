"""IBANs and national ids: what they look like, and stand-ins of the same shape."""

import re

IBAN = r"[A-Za-z]{2}[0-9]{2}(?:[ \u00a0-]?[A-Za-z0-9]){11,31}"  # It may run on into the next words.
_NATIONAL_IDS = (
    r"[0-9]{3}-[0-9]{2}-[0-9]{4}|[0-9]{3} [0-9]{2} [0-9]{4}",  # US: SSN and ITIN.
    r"[A-CEGHJ-PR-TW-Z]{2} ?[0-9]{2} ?[0-9]{2} ?[0-9]{2} ?[A-D]",  # UK: National Insurance.
    r"(?:[0-9]{8}|[XYZ]-?[0-9]{7})-?[A-HJ-NP-TV-Z]",  # Spain: DNI and NIE.
    r"[A-Z]{6}[0-9]{2}[A-EHLMPRST][0-9]{2}[A-Z][0-9]{3}[A-Z]",  # Italy: codice fiscale.
    r"[12] [0-9]{2} [01][0-9] [0-9][0-9AB] [0-9]{3} [0-9]{3}(?: [0-9]{2})?",  # France: NIR.
    r"756\.[0-9]{4}\.[0-9]{4}\.[0-9]{2}",  # Switzerland: AHV.
    r"[0-9]{3}\.[0-9]{3}\.[0-9]{3}-[0-9]{2}",  # Brazil: CPF.
    r"[A-Z]{3}[ABCFGHJLPT][A-Z][0-9]{4}[A-Z]",  # India: PAN.
    r"[1-8][0-9]{5}(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9]{4}[0-9X]",  # China: resident id.
    r"[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9]-[1-8][0-9]{6}",  # South Korea: RRN.
)
NATIONAL_ID = rf"(?:{'|'.join(_NATIONAL_IDS)})(?![A-Za-z0-9_]|[.-][0-9])"
_SHORTEST_IBAN, _LONGEST_IBAN, _FEWEST_IBAN_DIGITS = 15, 34, 10


def compact(text: str) -> str:
    return "".join(filter(str.isalnum, text)).upper()


def _remainder(iban: str) -> int:
    return int("".join(str(int(sign, 36)) for sign in iban[4:] + iban[:4])) % 97


def iban_at_start(text: str) -> str | None:
    """The IBAN that a match of `IBAN` starts with. Its check digits tell where it ends."""
    for word in re.finditer("[A-Za-z0-9]+", text):
        signs = compact(iban := text[: word.end()])
        is_hash = re.fullmatch("[0-9a-f-]+", iban) and not iban[2:].isdigit()
        has_size = _SHORTEST_IBAN <= len(signs) <= _LONGEST_IBAN
        if (
            has_size
            and sum(map(str.isdigit, signs)) >= _FEWEST_IBAN_DIGITS
            and not is_hash
            and _remainder(signs) == 1
        ):
            return iban
    return None


def _laid_out(text: str, signs: str) -> str:
    new = iter(signs)
    return "".join(next(new) if sign.isalnum() else sign for sign in text)


def _numbered(signs: str, number: int) -> str:
    """With A for each letter, and the number in place of the digits."""
    count = sum(map(str.isdigit, signs))
    digits = iter(str(number).zfill(count)[-count:])
    return "".join(next(digits) if sign.isdigit() else "A" for sign in signs)


def iban_like(iban: str, number: int) -> str:
    """Of the same country and length, with check digits that hold."""
    signs = compact(iban)
    country, account = signs[:2], _numbered(signs[4:], number)
    return _laid_out(iban, f"{country}{98 - _remainder(f'{country}00{account}'):02}{account}")


def id_like(text: str, number: int) -> str:
    """It starts with no 0, which JSON forbids in a number."""
    signs = _numbered(compact(text), number)
    return _laid_out(text, re.sub("^0", "1", signs))
