import pytest

from casenote import InputError
from casenote.upkeep.subjects import Subject

# The subject; texts that are about it; and texts that are not.
SUBJECTS = [
    (
        "Priya",
        ["Priya's birthday is in May", "what does priya like?", "Mail priya.s@example.com", "PRIYA called", "Prïya"],
        ["Priyanka is my dentist", "Supriya moved"],
    ),
    ("ann", ["Ann is my aunt", "call ann"], ["Anne is my boss", "Anna left", "The annual report"]),
    ("Will", ["Will is my brother", "I met Will"], ["I will call", "William phoned"]),
    ("Bill", ["Bill fixed the roof"], ["Pay the electricity bill", "Billing is monthly"]),
    (
        "everything about Priya Sharma",
        ["Priya Sharma runs ops", "Lunch with Priya", "priya_sharma.pdf", "@PriyaSharma"],
        ["Raj Sharma is her cousin", "I saw Sharma"],
    ),
    ("Priya Sharma", ["I met Priya Sharma"], ["I met Priya Patel", "Lunch with Priya"]),
    ("Project Falcon", ["Project Falcon slips", "We demo Falcon on Monday"], ["Project Eagle slips", "My project"]),
    ("my friend Tom", ["Tom is ill"], ["My friend Ana is ill", "Tomorrow is fine"]),
    (
        "my old employer",
        ["My old employer, Initech, paid late", "Initech had a bad canteen", "Call my former employer"],
        ["My current employer is Globex", "My old car broke down"],
    ),
    ("my dog", ["Rex is my dog", "Rex needs a walk", "I love dogs"], ["My cat is Tom", "Dogma bores me"]),
    (
        "my sister",
        ["My sister is Italian.", "I told my sister, Tom was there", "My sister Anna sings", "Anna has a cold"],
        ["I like Italian food", "Tom is ill"],
    ),
    ("peanut allergy", ["I am allergic to peanuts"], ["I have a shellfish allergy", "I love peanut butter"]),
    ("The trip to Japan", ["Our Japan trip is booked"], ["The trip to Spain", "Japan won. " + "word " * 30 + "A trip"]),
    ("CN-B7712", ["ticket cn-b7712", "ＣＮ－Ｂ７７１２"], ["CN-B7700", "CN-B77123"]),
    ("10.0.1.2", ["ping 10.0.1.2."], ["ping 10.0.2.1", "ping 10.0.1.20"]),
    ("ana@example.com", ["write to Ana@Example.com"], ["Ana works at example.com"]),
    ("王伟", ["我昨天见了王伟先生"], ["我昨天见了王芳"]),
]


@pytest.mark.parametrize(("about", "on", "off"), SUBJECTS, ids=[row[0] for row in SUBJECTS])
def test_a_subject_is_found_and_its_look_alikes_are_not(about, on, off):
    subject = Subject(about)
    subject.learn(on + off)
    assert [text for text in on + off if subject.is_in(text)] == on


@pytest.mark.parametrize("about", ["everything about me", "my", "?!", "it", "everything"])
def test_words_that_name_nothing_are_refused(about):
    with pytest.raises(InputError, match="no subject"):
        Subject(about)
