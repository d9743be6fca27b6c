"""Everything that one run learns from, and the alphabet that it needs."""

import logging
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from streamspot.errors import StreamspotError
from streamspot.evaluation.labels import DO_NOT_CARE
from streamspot.files import font_files
from streamspot.spotting.alphabet import as_seen
from streamspot.training.fonts import atlases
from streamspot.training.labelled import labelled_records
from streamspot.training.prepare import prepared_folder, system_word_lists, word_list
from streamspot.training.shards import Crop, Font, Photo, Record, WordList, read_shards

log = logging.getLogger(__name__)

MIN_LABELLED_USES = 20  # of a character in labels, for it to join the alphabet
OWN_FONTS_SHARE, MAX_SYSTEM_FONTS = 0.4, 300


@dataclass
class Material:
    alphabet: str
    photos: list[Photo] = field(default_factory=list)
    held_out: list[Photo] = field(default_factory=list)
    crops: list[Crop] = field(default_factory=list)
    fonts: list[Font] = field(default_factory=list)
    words: list[WordList] = field(default_factory=list)
    spellings: dict[str, str] = field(default_factory=dict)  # see Description


def gather(
    alphabet: str, data: Path | None = None, fonts: Sequence[Path] = (), words: Sequence[Path] = ()
) -> Material:
    """The user's data, fonts and words, beside the prepared ones or else the system's."""
    records: list[Record] = [*labelled_records(data), *read_shards(data)] if data else []
    if data and not any(isinstance(r, Photo | Crop) for r in records):
        raise StreamspotError(f"{data}: found no gt_NAME.txt, Label.txt or labels.tsv to train on")
    if not any(isinstance(record, Font) for record in records):
        records += [r for r in read_shards(prepared_folder()) if isinstance(r, Font | WordList)]
    material = Material(alphabet)
    for record in records:
        if isinstance(record, Photo):
            (material.held_out if record.validation else material.photos).append(record)
        elif isinstance(record, Crop):
            material.crops.append(record)
        elif isinstance(record, Font):
            material.fonts.append(record)
        else:
            material.words.append(record)
    material.words = material.words or system_word_lists()
    own_lists = list(map(word_list, words))
    labelled = _add_characters(material, own_lists)
    _add_fonts(material, fonts, renew=material.alphabet != alphabet)
    drawn = set().union(*(font.glyphs for font in material.fonts if font.is_text))
    if missing := set(material.alphabet[len(alphabet) :]) - drawn - labelled:
        raise StreamspotError(f"no font has {''.join(sorted(missing))}: name one with --fonts")
    return material


def _add_characters(material: Material, own_lists: list[WordList]) -> set[str]:
    """Widens the alphabet, and spells texts as the reader sees them. Gives the labels' letters."""
    labels = [text for photo in material.photos for text in photo.texts if text != DO_NOT_CARE]
    labels += [crop.text for crop in material.crops]
    listed = "\n".join(each.words for each in own_lists)
    casings = f"{listed}\n{listed.upper()}\n{listed.lower()}\n{listed.title()}"
    uses = Counter(as_seen("".join(labels)))
    labelled = {character for character, count in uses.items() if count >= MIN_LABELLED_USES}
    new = {c for c in labelled.union(as_seen(casings)) if c.isprintable()} - set(material.alphabet)
    if new:
        log.info("adding to the alphabet: %s", "".join(sorted(new)))
    material.alphabet += "".join(sorted(new))
    if rare := "".join(sorted(uses.keys() - set(material.alphabet))):
        log.warning("words with these characters are too few to learn from: %s", rare)

    latin = {word.lower() for each in material.words for word in each.words.split()}
    for word in {*casings.split(), *labels}:
        seen = as_seen(word)
        if seen != word and seen.isascii() and len(word) >= 3 and seen.lower() not in latin:
            material.spellings[seen] = word
    for photo in material.photos:
        photo.texts = list(map(as_seen, photo.texts))
    for crop in material.crops:
        crop.text = as_seen(crop.text)
    usual = sum(each.weight for each in material.words) or 1
    material.words += [WordList(own.name, own.words, usual / len(own_lists)) for own in own_lists]
    return labelled


def _add_fonts(material: Material, places: Sequence[Path], renew: bool) -> None:
    """Prepared atlases lack new characters, so with `renew` the system's fonts are drawn again."""
    if renew or not material.fonts:
        files = font_files()
        chosen = random.Random(0).sample(files, min(len(files), MAX_SYSTEM_FONTS))
        material.fonts += atlases(sorted(chosen), material.alphabet)
    usual = sum(font.weight for font in material.fonts if font.is_text) or 1
    for place in places:
        own = atlases(font_files([place]), material.alphabet, variants=False)
        if not own:
            raise StreamspotError(
                f"{place}: expected a TrueType or OpenType font with A, H, 0 and 8"
            )
        for font in own:
            font.weight = usual * OWN_FONTS_SHARE / (1 - OWN_FONTS_SHARE) / (len(own) * len(places))
        material.fonts += own
    if not material.fonts:
        raise StreamspotError("found no usable fonts: name some with --fonts")
