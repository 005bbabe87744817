import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstspin.names import artist_key, lead_artist, title_key
from firstspin.preferences import fold


@pytest.mark.parametrize(
    ("credit", "lead"),
    [
        ("Rihanna feat. JAY-Z", "Rihanna"),
        ("Rihanna (Feat. Drake)", "Rihanna"),
        ("Rihanna [ft. Drake]", "Rihanna"),
        ("Rihanna - featuring Drake", "Rihanna"),
        ("Rihanna, feat. Drake", "Rihanna"),
        ("Rihanna\u00a0feat.\u00a0Drake", "Rihanna"),
        ("Rihanna (with Drake)", "Rihanna"),
        ("Rihanna; Drake", "Rihanna"),
        ("Rihanna • Drake", "Rihanna"),
        ("Timbaland ft.Nelly Furtado", "Timbaland"),
        ("Lloyd Ft Lil Wayne", "Lloyd"),
        ("Maroon 5 ft. Cardi B", "Maroon 5"),
        ("Little Feat feat. Bonnie Raitt", "Little Feat"),
        ("Earth, Wind & Fire feat. The Emotions", "Earth, Wind & Fire"),
        ("Roots, The feat. Erykah Badu", "The Roots"),
        ("\ufeffAir\u200b\0", "Air"),
    ],
)
def test_a_credit_counts_for_its_lead(credit, lead):
    assert lead_artist(credit) == lead


@pytest.mark.parametrize(
    "name",
    [
        "Simon & Garfunkel",
        "Simon &amp; Garfunkel",
        "Earth, Wind & Fire",
        "Little Feat",
        "Little Feat & Friends",
        "Tyler, The Creator",
        "10 Ft. Ganja Plant",
        "Sleeping with Sirens",
        "Bear vs. Shark",
        "Daft Punk",
        "Ft. Lauderdale Trio",
        "AC/DC",
        "ave;new",
        "!!!",
        "[spunge]",
        "Unknown Mortal Orchestra",
        "می\u200cخانه",
    ],
)
def test_a_whole_name_stays_whole(name):
    assert lead_artist(name) == name


@pytest.mark.parametrize(
    "credit", ["Unknown Artist", "[unknown]", "<UNTAGGED>", "Various Artists", "\u200b", "\u200d"]
)
def test_a_placeholder_is_nobody(credit):
    assert lead_artist(credit) is None


@pytest.mark.parametrize(
    "spellings",
    [
        ["Guns N' Roses", "Guns N’ Roses", "Guns N´ Roses", "guns n` roses", "Guns Nʼ  Roses"],
        ["Jay-Z", "JAY‐Z", "Jay‑Z", "Jay–Z", "Ｊａｙ－Ｚ"],
        ["Björk", "Bjo\u0308rk", "\u200eBjö\u00adrk\u200b"],
        ["The Beatles", "Beatles, The", "BEATLES,THE"],
        ["The The", "The, The"],
    ],
)
def test_spellings_of_one_artist_have_one_key(spellings):
    assert set(map(artist_key, spellings)) == {spellings[0].lower()}


def test_other_artists_keep_other_keys():
    names = ["The Sound", "Sound", "Mum", "Múm", "Nas", "Nas feat. Damian Marley"]
    assert len(set(map(artist_key, names))) == len(names)


def test_a_title_keeps_its_order_of_words():
    assert title_key("End, The") == "end, the"


@given(st.text(st.characters(max_codepoint=0x24F, exclude_characters="´")))
def test_names_that_fold_alike_are_never_split(name):
    assert artist_key(fold(name)) == artist_key(name)
