"""What the name of a column says: a fact about a sample, an m/z, an intensity or a feature's descriptor."""

import re
from collections.abc import Sequence
from functools import lru_cache

STANDARD = ("sample", "file", "label", "group", "batch", "split", "polarity")
FILE_NAMES = ("file", "filename", "filepath", "path", "files")
ID_NAMES = ("sample", "sampleid", "samplename", "samples", "id", "name", "", "unnamed0")
SUMMARIES = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average", "median", "stdev"})

# All patterns but the last four are matched against a name's `key`.
_PLURALS = {"labels": "label", "groups": "group", "batches": "batch", "splits": "split"}
_ID = "(s|id|ids|no|nr|number|name|names|code)?"
_SAMPLE_HEADING = re.compile(f"(sample|patient|subject|donor|participant|individual|animal|specimen){_ID}")
_FEATURE_HEADING = re.compile(
    f"(feature|variable|compound|metabolite|biochemical|analyte|molecule|lipid|peak|ion|protein|bucket){_ID}"
)
_FACT = re.compile(
    "class|role|(sample|file|injection|qc)?type|(run|injection|acquisition)?order|injection|[xyz]|mask"
    f"|(plate|batch|site|patient|subject|donor|animal|replicate|visit){_ID}|sex|gender|age(days|weeks|years)?"
    "|bmi|(body)?weight|diagnosis|disease|condition|treatment|genotype|phenotype|outcome|response|status|stage"
    "|grade|dose|dilution|day|days|week|weeks|date|timepoint|factors"
)
_MZ = re.compile(
    r"(row|peak|centroid|meas|measured|observed|obs|exp|average|avg|mean|med|median|precursor|x)?"
    r"(mz|mass|masses|moverz|masstocharge|masscharge|thomp?sons)(med|meas|da|th|u|amu|mz|values?|array)?"
)
_RT = re.compile(
    r"(row|average|avg|mean|med|median|apex)?(rt|rtime|rettime|retentiontime)(med)?(min|minutes|s|sec|seconds)?"
)
_INTENSITY = re.compile(
    r"(abs|absolute|rel|relative|peak|y)?(int|i|intens|intensity|intensities|abund|abundance|counts?|signal"
    r"|height|area)(au|cps|counts|arbu|values?|array)?|into|maxo|ai|apexmv"
)
_CHEMISTRY = re.compile(
    r"(molecular|chemical|elemental)?formula|adducts?(type|name)?|smiles|inchi(key)?|isotopes?|charge|ccs"
    r"|(hmdb|kegg|pubchem|chebi|cas|metlin|lipidmaps)(c?id)?|(comp|chem|chemical|lib)id|annotations?|(super|sub)?pathway"
    r"|(neutral|exact|monoisotopic|molecular|calc)(mass|weight|mw)(da)?|mw|ri|retentionindex"
)
_OTHER_DESCRIPTOR = re.compile(
    r"(mz|rt)(min|max)|npeaks|peakidx|mslevel|pcgroup|featuregroup|fold(change)?|log2?fc|tstat|[pq]val(ue)?|fdr"
    r"|padj|anova|vip|(drift)?time|id|no|index|point|row(id|number|names)?|name|score|quality|mean|average"
    r"|median|sum|total|min|max|sd|stdev|rsd|cv|snr?|noise|baseline|res|resolution|fwhm|width|relative|z"
)
_STATISTIC = re.compile(
    r"\b(mz|rt|retention|mass|ppm|delta|error|score|quality|snr?|noise|width|fwhm|ratio|fold|fc|log|fdr|value"
    r"|mean|average|avg|median|max(imum)?|min(imum)?|sum|total|sd|stdev|cv|rsd|var(iance)?|counts?|num(ber)?"
    r"|n|id|idx|index|rank|apex|fill|percent|pct|missing|detect\w*|freq\w*|corr\w*|similarity|match\w*|scans?"
    r"|charge|ccs|drift|mobility|cluster|isotope|bounds?|start|end|left|right|fac|chi|bk|rdb|flags?|resol)\b"
    r"|\b(m z|masses)\b|(avg|mean|median|rsd)\b"
)
_CONTROL = re.compile(r"qc|blank|blk|pool|solvent|control|ctrl|standard|wash|water|nist|mix", re.IGNORECASE)
_COMPOUND = re.compile(r"[a-z]{2}(ine|ate|ose|ol|one|ide| acid)\b|\d\d:\d|^hmdb\d|^c\d{5}", re.IGNORECASE)
_RAW_FILE = re.compile(r".+\.(mzml|mzxml|mzmlb|mzdata|cdf|raw|d|wiff|lcd|abf)(\.gz)?", re.IGNORECASE)


@lru_cache(1024)
def key(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def build_of(name: str) -> str:
    """What the names of one series share: ko15 and wt2 both give a0."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", name))


def standard_name(name: str) -> str | None:
    """The standard column that `name` spells, if any."""
    plain = _PLURALS.get(key(name), key(name))
    return plain if plain in STANDARD else None


def standard_names(names: Sequence[str]) -> set[str]:
    """The standard columns among the first and last of `names`."""
    ends = [*names[:100], *names[100:][-100:]]
    return set(filter(None, ("file" if key(name) in FILE_NAMES else standard_name(name) for name in ends)))


def is_fact(name: str) -> bool:
    """Whether `name` is one that is commonly given to something known of a sample."""
    return standard_name(name) in STANDARD[2:] or _FACT.fullmatch(key(name)) is not None


def heads_samples(name: str) -> bool:
    return _SAMPLE_HEADING.fullmatch(key(name)) is not None


def heads_features(name: str) -> bool:
    return _FEATURE_HEADING.fullmatch(key(name)) is not None


def is_corner(name: str) -> bool:
    """Whether `name` can stand where the row of ids meets the column of features, or the other way round."""
    return key(name) in ID_NAMES or is_mz_name(name) or heads_samples(name) or heads_features(name)


def is_mz_name(name: str) -> bool:
    return _MZ.fullmatch(key(name)) is not None


def is_rt_name(name: str) -> bool:
    return _RT.fullmatch(key(name)) is not None


def is_intensity_name(name: str) -> bool:
    return _INTENSITY.fullmatch(key(name)) is not None


def tells_of_features(name: str) -> bool:
    """Whether `name` heads compounds, or something that only they have, such as a formula."""
    return _CHEMISTRY.fullmatch(key(name)) is not None or heads_features(name) or is_rt_name(name)


def is_descriptor(name: str) -> bool:
    """Whether a column of this name describes the features, and is no sample."""
    tests = (is_mz_name, is_intensity_name, tells_of_features)
    return _OTHER_DESCRIPTOR.fullmatch(key(name)) is not None or any(test(name) for test in tests)


def may_be_descriptor(name: str) -> bool:
    """Whether one of the words in `name`, as in `peakWidth` or `mean_KO`, is usual in a descriptor's."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z\d])|[\W_]", " ", name).lower()
    return _STATISTIC.search(words) is not None or "%" in name or "#" in name


def is_control(name: str) -> bool:
    """Whether `name` could be that of a QC, a blank or the like, which stand out among samples."""
    return _CONTROL.search(name) is not None


def are_compounds(names: Sequence[str]) -> bool:
    """Whether most of `names` are spelt as compounds are: citrate, PC 34:1, HMDB0000094."""
    return 2 * sum(_COMPOUND.search(name) is not None for name in names) > len(names)


def is_raw_file(name: str) -> bool:
    return _RAW_FILE.fullmatch(name) is not None


def find_column(names: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The position of the first of the `wanted` keys that is among `names`."""
    keys = [key(name) for name in names]
    return next((keys.index(name) for name in wanted if name in keys), None)
