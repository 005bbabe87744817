"""The simulated world: its groups, their scenes, and the words that names are made of."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scene:
    group: str
    tags: str  # with | between them
    cities: tuple[str, ...]
    palette: str  # five colours, from the back of a picture to its front


GROUPS = ("pop", "metal", "soul")
SCENES = (  # a group's scenes are adjacent
    Scene("pop", "synthpop|electronic", ("Stockholm", "Berlin", "London"),
          "ffd6f5 ff8ad8 b967ff 5b6cff 2de2e6"),
    Scene("pop", "dance pop|dance", ("Los Angeles", "Seoul", "Miami"),
          "fff3b0 ffb3c6 ff5d8f ff2e7e 8a2be2"),
    Scene("pop", "indie pop|indie", ("Glasgow", "Melbourne", "Portland"),
          "f1fff5 a8f0dc ffe38a 5fd0c5 ff8f8f"),
    Scene("pop", "dream pop|mellow", ("Paris", "Montreal", "Tokyo"),
          "fff0f6 cfe0ff ffc4dd b9a7f5 7f9cf5"),
    Scene("metal", "thrash metal|fast", ("San Francisco", "Essen", "São Paulo"),
          "120b0d 4a0d14 e5322d 8c1420 24161a"),
    Scene("metal", "doom metal|slow", ("Birmingham", "New Orleans", "Chicago"),
          "0f0b1a 33204d 9d6bd6 4b2f73 1a1229"),
    Scene("metal", "black metal|atmospheric", ("Bergen", "Oslo", "Kraków"),
          "0a0c10 2b333d d9e0e6 566270 151a21"),
    Scene("metal", "power metal|epic", ("Helsinki", "Hamburg", "Gothenburg"),
          "060d1f 12305c 6fc3ff 1f5a96 0b1a33"),
    Scene("soul", "classic soul|vintage", ("Detroit", "Memphis", "Chicago"),
          "fbe3b8 eeb05a d9772b 9c4420 4d2416"),
    Scene("soul", "funk|groove", ("Minneapolis", "New Orleans", "Lagos"),
          "ffd65c f79824 e2531f 9e2a3c 4a1c40"),
    Scene("soul", "neo soul|smooth", ("Philadelphia", "London", "Atlanta"),
          "f0dfb4 cfae5c b8683c 6b7a3a 2f4230"),
    Scene("soul", "gospel|vocal", ("Nashville", "Houston", "New York"),
          "fff1d0 f5cd79 d99a4e a8533f 6b2737"),
)  # fmt: skip

_FIRST_WORDS = """
    Velvet Amber Hollow Gilded Quiet Saffron Cobalt Paper Marble Lunar Copper Indigo Winter Scarlet
    Drowsy Opal Feral Distant Honeyed Ivory Juniper Kindred Lilac Molten Northern Obsidian Pastel
    Restless Satin Tidal Umber Violet Wandering Ashen Bronze Cedar Dappled Ember Frosted Glacial
    Hazel Jade Linen Mirrored Nocturnal Ochre Porcelain Quartz Russet Sable Tangerine Upland Verdant
    Willow Auburn Borrowed Cinder Dusky Errant Faraway Garnet Halcyon Lucid Midsummer
"""
_ARTIST_WORDS = """
    Meridian Orchard Lanterns Parallax Almanac Estuary Foxglove Zeppelins Semaphore Atlas Belfry
    Caravan Dynamo Equinox Ferryman Gondola Herons Isotope Jackdaws Kestrel Lighthouse Monsoon
    Nautilus Observatory Pavilion Quarry Regatta Sundial Telegraph Understudy Viaduct Wayfarers
    Zephyr Aviary Bazaar Carousel Dovetail Envoy Funicular Gazette Harbour Inkwell Jubilee Keepsake
    Latitude Magpies Nightjar Overture Pendulum Quasar Rookery Solstice Tramway Utopia Vespers
    Weathervane Alcove Balcony Compass Daybreak Embassy Fathom Glasshouse Hinterland
"""
_TRACK_WORDS = """
    Morning Letters Avenue Weather Goodbye Fever Postcard Rain Hours Promise Skyline Waltz Echoes
    Sunday Motel Rivers Signal Lullaby Parade Horizon Secrets Window Summer Static Holiday Ghosts
"""
_ENSEMBLES = "Club Choir Society Trio Union Revue Collective Orchestra Quartet Brigade Assembly"


def artist_names(count: int, rng: np.random.Generator) -> list[str]:
    """Distinct names. The shortest come first."""
    pairs = _pairs(_ARTIST_WORDS, rng)
    endings = ["", *(f" {word}" for word in _ENSEMBLES.split())]
    endings += [f" {number}" for number in range(2, 2 + count // len(pairs))]
    return [pairs[n % len(pairs)] + endings[n // len(pairs)] for n in range(count)]


def track_names(count: int, rng: np.random.Generator) -> list[str]:
    """Names that repeat only after more than a thousand others."""
    pairs = _pairs(_TRACK_WORDS, rng)
    return [pairs[n % len(pairs)] for n in range(count)]


def _pairs(second_words: str, rng: np.random.Generator) -> list[str]:
    pairs = [f"{a} {b}" for a in _FIRST_WORDS.split() for b in second_words.split()]
    rng.shuffle(pairs)
    return pairs
