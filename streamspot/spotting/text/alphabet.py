"""The characters that a new network learns. Trained weights carry their own alphabet."""

import re

ASCII = "".join(map(chr, range(0x20, 0x7F)))
WESTERN = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØŒÙÚÛÜàáâãäåæçèéêëìíîïñòóôõöøœùúûüß"
CENTRAL = "ĄąĆćČčĎďĐđĘęĚěĹĺĽľŁłŃńŇňŐőŔŕŘřŚśŠšŤťŮůŰűÝýŹźŻżŽž"
BALTIC = "ĀāĒēĖėĢģĪīĮįĶķĻļŅņŪūŲų"
ROMANIAN_AND_TURKISH = "ĂăȘșȚțĞğİıŞş"
LETTERS = WESTERN + CENTRAL + BALTIC + ROMANIAN_AND_TURKISH
CURRENCIES = "€£¥¢₹₽₩₺₴₪₫₱฿₦"
ARROWS = "←↑→↓"
# One class stands for every other symbol, which would otherwise be read as the nearest digit.
UNKNOWN = "\ufffd"
UNKNOWN_SYMBOLS = "§¶†‡¤ƒ₡₲₵₸₼₾₿₭₮½¼¾‰≤≥≠≈∞√÷¬∑∆∂∫ΩπλΣΦΨδ"
ALPHABET = ASCII + LETTERS + CURRENCIES + "°±×µ²³" + ARROWS + UNKNOWN
SEPARATORS = " -.:"  # between the groups of a code

# No reader can tell these from Latin letters, so they are read as Latin and put right afterwards.
_TWINS = {
    "[\u0400-\u04ff]": ("АВЕКМНОРСТХІЁаеорсухіё", "ABEKMHOPCTXIËaeopcyxië"),
    "[\u0370-\u03ff]": ("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧο", "ABEZHIKMNOPTYXo"),
}
_TO_LATIN = str.maketrans(*map("".join, zip(*_TWINS.values(), strict=True)))


def is_word(text: str) -> bool:
    """Punctuation alone is not worth reporting."""
    return any(character.isalnum() or character in ARROWS for character in text)


def as_seen(text: str) -> str:
    """With Latin letters in place of their Cyrillic and Greek twins."""
    return text.translate(_TO_LATIN)


def as_written(word: str) -> str:
    """Undoes `as_seen`, where another of the word's letters gives its script away."""
    if word.isascii():
        return word
    for script, (twins, latin) in _TWINS.items():
        if re.search(script, word):
            return word.translate(str.maketrans(latin, twins))
    return word
