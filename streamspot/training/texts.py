"""What synthetic signs say: words, and the codes and numbers that keep the reader literal."""

import random
import string
from collections.abc import Sequence
from itertools import accumulate

from streamspot.spotting.alphabet import as_seen, as_written
from streamspot.training.shards import WordList

# In a pattern, 9 is a digit, @ a capital and ? either. Anything else stands for itself.
NUMBERS = (  # noqa: SIM905
    "9 99 99 999 999 9999 9999 99999 999999 99999999 9.9 9.99 99.99 99.9 9,99 9,999 99,999 -9 -99 "
    "99:99 9:99 99:99:99 99.99.99 99.99.9999 9999-99-99 99-99 999-9999 9999-9999 1999 2099"
).split()
CODES = (  # noqa: SIM905
    "$9 $99 $9.99 $99.90 $999 €9.99 9,99€ 99€ £9.99 £99 90% 99% -99% 99° 99°C 9am 9pm 99/99 "
    "99/99/9999 9/9 (999) +99 #99-99 #999 @9 @99 @-99 @9-99 @@999 @@@9999 @@@-999 @@99 @@@ 9@@@999 "
    "99@ 999@ @@@999@ 999g 9kg 999ml 99m 9km No.9 9th 9x9 v9.9 ???? ?????? ???????? ???-???? @.@. "
    "?????????? ??-??-?? @@-999-@@ @99@@@ 99/99/99 9.99/kg 99.9° $999.99 @@:99 9@9"
).split()
COMMON_LETTERS = string.ascii_lowercase + 2 * "aeioutnsr"
ENDINGS = [*"...,,,::!!?;*)-", "'s", "'s", "...", ".com"]


class Texts:
    def __init__(
        self, lists: Sequence[WordList], seen_on_signs: Sequence[str], alphabet: str
    ) -> None:
        self.characters = alphabet.replace(" ", "")
        self.seen_on_signs = sorted({word for text in seen_on_signs for word in text.split()})
        self.words: list[str] = []
        weights: list[float] = []
        known = set(alphabet)
        for word_list in lists:
            words = [word for word in word_list.words.split("\n") if known >= set(as_seen(word))]
            # Words on signs are shorter than those of a dictionary.
            favour = [0.62 ** max(len(word), 3) for word in words]
            share = word_list.weight / (sum(favour) or 1)
            self.words += words
            weights += [share * value for value in favour]
        self.cumulative = list(accumulate(weights))

    def sample(self, chance: random.Random) -> str:
        kind = chance.random()
        if kind < 0.09:
            return self.number(chance)
        if kind < 0.19:
            return _filled(chance.choice(CODES), chance)
        if kind < 0.21:
            return chance.choice(string.ascii_uppercase * 2 + string.ascii_lowercase + "&")
        if kind < 0.26:
            pools = [string.ascii_uppercase, string.ascii_lowercase, self.characters]
            text = "".join(chance.choices(chance.choice(pools), k=chance.randint(2, 7)))
            return text.capitalize() if text.isascii() and chance.random() < 0.2 else text
        word = self._word(chance)
        if kind < 0.325:
            return word + chance.choice(ENDINGS)
        if kind < 0.335:
            return word.join(chance.choice(["()", '""', "[]", "''", "<>", ("www.", ".com")]))
        if kind < 0.355:
            return word + chance.choice("---//&._@'=") + self._word(chance)
        return word

    def number(self, chance: random.Random) -> str:
        return _filled(chance.choice(NUMBERS), chance)

    def _word(self, chance: random.Random) -> str:
        if self.seen_on_signs and (chance.random() < 0.3 or not self.words):
            word = chance.choice(self.seen_on_signs)
        elif self.words:
            word = chance.choices(self.words, cum_weights=self.cumulative)[0]
        else:
            word = "".join(chance.choices(COMMON_LETTERS, k=chance.randint(2, 9)))
        casings = [
            as_written(word).upper(),
            as_written(word).capitalize(),
            as_written(word).lower(),
        ]
        return as_seen(chance.choices(casings, [9, 6, 5])[0])


def _filled(pattern: str, chance: random.Random) -> str:
    digits, capitals = "00" + string.digits, string.ascii_uppercase
    pools = {"9": digits, "@": capitals, "?": digits * 2 + capitals}
    return "".join(chance.choice(pools.get(symbol, symbol)) for symbol in pattern)
