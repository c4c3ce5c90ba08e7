"""What the words in a label or a folder's name mean."""

import re
import unicodedata


def words_of(name: str) -> list[str]:
    """Its runs of letters, in lower case."""
    return re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", name).casefold())


def word_set(text: str) -> frozenset[str]:
    return frozenset(words_of(text))


NEGATIONS = word_set("""
    not non no un less semi partly partially almost nearly mostly
""")
# These say nothing of a leaf's state: `1_health`, `Normal Leaf` and `rice_normal` are one idea.
NEUTRAL = word_set("""
    leaf leaves leafs plant plants fruit fruits crop class image images photos apple
    banana barley bean cassava chilli citrus coffee corn cotton cucumber grape maize
    mango paddy pear pepper potato rice soybean strawberry sugarcane tea tomato wheat
""")
# Unlike `healthy`, these count only alone: `poor health` and `normal rust` are diseased.
HEALTHY_PHRASES = word_set("""
    health normal fresh nodisease nodiseases diseasefree nondisease nondiseased
    notdiseased undiseased uninfected noninfected notinfected nosymptom nosymptoms
    symptomless asymptomatic sain saine sano sana sadio sadia saudável gesund gezond
    zdrowy zdrowe zdravý sağlıklı sehat khỏe khoẻ υγιές здоровый здоровые 健康 健全 正常 정상
""")
NO_LABEL_PHRASES = word_set("""
    nolabel nolabels unlabeled unlabelled notlabeled notlabelled nonlabeled nonlabelled
    unannotated notannotated unclassified uncategorized uncategorised unassigned
    untagged unsorted tolabel tobelabeled tobelabelled tosort todo tbd null nan
""")
_DISEASE_WORDS = word_set("""
    anthracnose bacterial blast blight blotch canker cercospora chlorosis curl
    deficiency disease diseased fungal infected mildew miner mites mold mosaic mould
    phoma rot rust scab scorch septoria sick smut spot spots streak unhealthy virus wilt
""")


def says_healthy(name: str) -> bool:
    words = words_of(name)
    if "".join(word for word in words if word not in NEUTRAL) in HEALTHY_PHRASES:
        return True
    # Words may be run together, as in HealthyLeaf and NotHealthy.
    words = " ".join(words).replace("healthy", " healthy ").split()
    if "healthy" not in words:
        return False
    before = words[: words.index("healthy")]
    negated = NEGATIONS.intersection(before) or "".join(before).endswith(("un", "not", "non"))
    return not negated and "not" not in words


def says_no_label(name: str) -> bool:
    """Whether it is what a labelling tool or a person calls the photos that are still to do."""
    words = [word for word in words_of(name) if word not in NEUTRAL]
    return "".join(words) in NO_LABEL_PHRASES


def names_a_disease(name: str) -> bool:
    """Knows only the commonest, so it serves as a hint and never makes a label."""
    return not _DISEASE_WORDS.isdisjoint(words_of(name))
