"""How a run's material is mixed into lessons."""

from dataclasses import dataclass

from streamspot.spotting.plain_engine import fastest_precision
from streamspot.training.chance import Chance
from streamspot.training.crops import CropMaker
from streamspot.training.lessons import Lessons
from streamspot.training.material import Material
from streamspot.training.photos import Photos
from streamspot.training.recipes import RECIPES
from streamspot.training.rehearsal import Rehearsal
from streamspot.training.state import TrainingState
from streamspot.training.texts import Texts
from streamspot.training.tiles import TileMaker
from streamspot.training.typeset import Typesetter

GPU_BATCH_SCALE = 8


@dataclass(frozen=True)
class Mix:
    real_crops: float = 0.22
    signed_tiles: float = 0.3
    own_fonts: float = 0.4
    own_words: float = 0.5
    harsh: bool = True


def lessons_for(
    state: TrainingState, material: Material, photos: Photos, seed: int
) -> Lessons | Rehearsal:
    if not state.fine_tuning:
        return _lessons(state, material, photos, Mix(), seed)
    # Rehearsal covers the usual, so these lessons hold little else than what is new. A new
    # alphabet is wanted in any typeface.
    synthetic = bool(material.own_fonts or material.own_words)
    mix = Mix(
        real_crops=0.35 if synthetic else 0.75,
        signed_tiles=0.5 if synthetic else 0.15,
        own_fonts=0.4 if material.new_characters else 0.95,
        own_words=0.9 if material.new_characters else 0.5,
        harsh=False,
    )
    no_photos = Photos([], [], material.alphabet, photos.device)
    return Rehearsal(
        _lessons(state, material, photos, mix, seed),
        _lessons(state, material.usual(), no_photos, Mix(), seed + 2),
        state.starting_network(),
    )


def _lessons(
    state: TrainingState, material: Material, photos: Photos, mix: Mix, seed: int
) -> Lessons:
    alphabet, device = material.alphabet, photos.device
    recipe = RECIPES[state.description.architecture]
    seen = [cutout.text for cutout in photos.cutouts]
    texts = Texts(material.mixed_words(mix.own_words), seen, alphabet)
    typesetter = Typesetter(material.mixed_fonts(mix.own_fonts), texts, alphabet, device)
    signed = mix.signed_tiles if material.photos else 1
    return Lessons(
        state.network,
        recipe,
        alphabet,
        CropMaker(typesetter, photos, Chance(seed, device), mix.real_crops, mix.harsh),
        TileMaker(typesetter, photos, Chance(seed + 1, device), recipe.framing, signed),
        fastest_precision(device),
        GPU_BATCH_SCALE if device.type == "cuda" else 1,
    )
