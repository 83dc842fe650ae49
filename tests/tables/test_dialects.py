"""Each export holds the same three features of the samples ko1 and wt1."""

import csv
import json
import re
from importlib.metadata import EntryPoint

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders.tables import STYLES, labels_in, messages, resolve, samples_in, save_table, table_of, write
from msimg_cli import plugins
from msimg_cli.datasets.inputs.labelling import Labelling
from msimg_cli.datasets.study_facts import with_facts
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.recognition import open_table
from msimg_cli.tables.table import SamplesInColumns

MZMINE_2 = (
    "row ID,row m/z,row retention time,row identity,ko1.mzML Peak height,"
    "ko1.mzML Peak area,wt1.raw Peak area,\n"
    "1,326.25,56.5,,9,1500.5,20,\n2,200.5,48,urea,9,0,7,\n3,326.25,12,,9,3,4,\n"
)
EXPORTS = {
    "mzmine": MZMINE_2,
    "mzmine 3": (
        "id,area,rt,mz_range:min,mz,height,datafile:ko1.mzML:feature_state,datafile:ko1.mzML:height,"
        "datafile:ko1.mzML:area,datafile:wt1.mzML:area\n"
        "1,9,56.5,326.2,326.25,9,DETECTED,9,1500.5,20\n2,9,48,200.4,200.5,9,UNKNOWN,,,7\n"
        "3,9,12,326.2,326.25,9,DETECTED,9,3,4\n"
    ),
    "xcms": (
        '"","mzmed","mzmin","mzmax","rtmed","rtmin","rtmax","npeaks","KO","WT","ms_level","ko1.CDF","wt1.CDF"\n'
        '"FT1",326.25,326,327,56.5,50,60,2,1,1,1,1500.5,20\n"FT2",200.5,200,201,48,40,50,1,0,1,1,NA,7\n'
        '"FT3",326.25,326,327,12,10,20,3,1,1,1,3,4\n'
    ),
    "xcms report with CAMERA": (
        "name\tfold\ttstat\tpvalue\tmzmed\trtmed\tnpeaks\tKO\tWT\tko1\twt1\tisotopes\tadduct\tpcgroup\n"
        '"1"\tM326T56\t5\t-2\t0.1\t326.25\t56.5\t2\t1\t1\t1500.5\t20\t[M]+\t\t1\n'
        '"2"\tM200T48\t5\t-2\t0.1\t200.5\t48\t1\t0\t1\t0\t7\t\t\t1\n'
        '"3"\tM326T12\t5\t-2\t0.1\t326.25\t12\t2\t1\t1\t3\t4\t\t\t2\n'
    ),
    "plain": "#;m/z;RT;what;ko1;wt1\n1;326,25;56,5;x;1500,5;20\n2;200,5;48;y;;7\n3;326,25;12;z;3;4\n",
    "xcms online": (
        "featureidx,name,fold,log2fold,qvalue,updown,mzmed,rtmed,npeaks,KO,WT,maxint,mean1,sd1,ko1,wt1\n"
        "1,M326T56,5,2,0.1,UP,326.25,56.5,2,1,1,99,8,7,1500.5,20\n"
        "2,M200T48,5,2,0.1,UP,200.5,48,1,0,1,9,8,7,,7\n"
        "3,M326T12,5,2,0.1,UP,326.25,12,2,1,1,99,8,7,3,4\n"
    ),
    "asari": (
        "id_number\tmz\trtime\tpeak_area\tcSelectivity\tnew_figure\tsnr\tdetection_counts\tko1\twt1\n"
        "F1\t326.25\t56.5\t900\t1\t5\t80\t2\t1500.5\t20\nF2\t200.5\t48\t900\t1\t5\t80\t1\t0\t7\n"
        "F3\t326.25\t12\t900\t1\t5\t80\t2\t3\t4\n"
    ),
    "compound-discoverer": (
        "Name,Calc. MW,m/z,RT [min],Area (Max.),Norm. Area: ko1.raw (F1),"
        "Area: ko1.raw (F1),Area: wt1.raw (F2),"
        "Group Area: KO\n,325.2,326.25,56.5,9,9,1500.5,20,9\nurea,199.5,200.5,48,9,9,,7,9\n"
        ",325.2,326.25,12,9,9,3,4,9\n"
    ),
    "compound-discoverer, for its scripting node": (
        "Compounds ID\tCalc MW\tmz\tRT in min\tArea Max\tArea ko1 raw F1\tArea wt1 raw F2\n"
        "1\t9\t326.25\t56.5\t9\t1500.5\t20\n2\t9\t200.5\t48\t9\t\t7\n3\t9\t326.25\t12\t9\t3\t4\n"
    ),
    "mzmine, through R": (
        "row.ID,row.m.z,row.retention.time,ko1.mzML.Peak.area,wt1.mzML.Peak.area\n"
        "1,326.25,56.5,1500.5,20\n2,200.5,48,0,7\n3,326.25,12,3,4\n"
    ),
    "profinder, its groups": (
        "Group,Found,Missed,%RSD (Tgt),Mass (avg),Mass (Tgt),RT (avg),RT (span),ko1,wt1\n"
        "1,2,0,9,326.25,9,56.5,1,1500.5,20\n2,1,1,9,200.5,9,48,1,,7\n3,2,0,9,326.25,9,12,1,3,4\n"
    ),
    "profinder, after Mass Profiler Professional": (
        "# Owner : gxuser\nCompound\tko1(raw)\twt1(raw)\tFrequency\tMass\tRetention Time\n"
        "a\t1500.5\t20\t2\t326.25\t56.5\nb\t\t7\t1\t200.5\t48\nc\t3\t4\t2\t326.25\t12\n"
    ),
    "progenesis, without its titles": (
        "Compound,m/z,Retention time (min),Chromatographic peak width (min),Minimum CV%,ko1,wt1,ko1,wt1\n"
        "a,326.25,56.5,0.1,5,9,9,1500.5,20\nb,200.5,48,0.1,5,9,9,0,7\nc,326.25,12,0.1,5,9,9,3,4\n"
    ),
    "mztab-m, version 1": (
        "MTD\tmzTab-version\t1.0.0\nMTD\tms_run[1]-location\tfile:///C:\\d\\ko%31.mzML\n"
        "MTD\tms_run[2]-location\tfile:///d/wt1.mzML\nMTD\tassay[1]-ms_run_ref\tms_run[1]\n"
        "MTD\tassay[2]-ms_run_ref\tms_run[2]\nSMH\texp_mass_to_charge\tretention_time\t"
        "smallmolecule_abundance_assay[1]\tsmallmolecule_abundance_assay[2]\n"
        "SML\t326.25\t56.5\t1500.5\t20\nSML\t200.5\t48\tnull\t7\nSML\t326.25\t12\t3\t4\n"
    ),
    "el-maven": (
        "label,groupId,goodPeakCount,medMz,medRt,maxQuality,compound,ppmDiff,parent,ko1,wt1\n"
        "g,1,2,326.25,56.5,0.8,a,1.5,326.25,1500.5,20\n,2,1,200.5,48,0.8,b,1.5,200.5,0,7\n"
        ",3,2,326.25,12,0.8,c,1.5,326.25,3,4\n"
    ),
    "metaboscape": (
        "SHARED_NAME,FEATURE_ID,RT,PEPMASS,SIGMA_SCORE,KEGG,MaxIntensity,type_KO_MeanIntensity,ko1,wt1\n"
        "1,1,56.5,326.25,4.5,,9,9,1500.5,20\n2,5,48,200.5,,,9,9,0,7\n3,6,12,326.25,,,9,9,3,4\n"
    ),
    "metaboscape, its own": (
        "Bucket label,RT [min],m/z meas.,M meas.,Ions,Δm/z [ppm],mSigma,QC RSD [%],ko1,wt1\n"
        "325.24 Da 3390 s,56.5,326.25,325.24,+,1,9,9,1500.5,20\n"
        "199.49 Da 2880 s,48,200.5,199.49,+,1,9,9,0,7\n"
        "325.24 Da 720 s,12,326.25,325.24,+,1,9,9,3,4\n"
    ),
    "ms-dial": (
        "\t\t\tClass\tKO\tWT\tNA\tNA\n\t\t\tFile type\tSample\tQC\tNA\tNA\n"
        "\t\t\tInjection order\t7\t2\tNA\tNA\n"
        "\t\t\tBatch ID\t1\t2\tAverage\tStdev\n"
        "Alignment ID\tAverage Rt(min)\tAverage Mz\tS/N average\tko1\twt1\tKO\tKO\n"
        "0\t56.5\t326.25\t9\t1500.5\t20\t9\t9\n1\t48\t200.5\t9\tnull\t7\t9\t9\n2\t12\t326.25\t9\t3\t4\t9\t9\n"
    ),
    "ms-dial, without its facts": (
        "Alignment ID,Average Rt(min),Average Mz,Fill %,MS/MS spectrum,ko1,wt1,KO,KO\n"
        "0,56.5,326.25,1,,1500.5,20,9,9\n1,48,200.5,1,,0,7,9,9\n2,12,326.25,1,,3,4,9,9\n"
    ),
    "mztab-m": (
        "MTD\tmzTab-version\t2.0.0-M\nMTD\tms_run[1]-location\tfile:///d/ko1.mzML\n"
        "MTD\tms_run[2]-location\tfile:///d/wt1.mzML\nMTD\tassay[1]-ms_run_ref\tms_run[1]\n"
        "MTD\tassay[2]-ms_run_ref\tms_run[2]\nMTD\tstudy_variable[1]\tWT\n"
        "MTD\tstudy_variable[1]-assay_refs\tassay[2]\nMTD\tstudy_variable[2]\tKO\n"
        "MTD\tstudy_variable[2]-assay_refs\tassay[1]\nSMH\tSML_ID\tabundance_assay[1]\tabundance_assay[2]\n"
        "SML\t1\t9\t9\nSFH\tSMF_ID\texp_mass_to_charge\tretention_time_in_seconds\tabundance_assay[1]\t"
        "abundance_assay[2]\nSMF\t1\t326.25\t56.5\t1500.5\t20\nCOM\tchecked\nSMF\t2\t200.5\t48\tnull\t7\n"
        "SMF\t3\t326.25\t12\t3\t4\n"
    ),
    "openms": (
        "#MAP\tid\tfilename\tlabel\tsize\n"
        "#CONSENSUS\trt_cf\tmz_cf\tintensity_cf\tmz_0\tintensity_0\tintensity_1\n"
        "MAP\t0\tD:\\runs\\ko1.mzML\t\t3\nMAP\t1\twt1.featureXML\t\t3\nRUN\trun_0\n"
        "CONSENSUS\t56.5\t326.25\t9\t9\t1500.5\t20\nPEPTIDE\t56.5\t326.25\t1\t1\tAK\t1\n"
        "CONSENSUS\t48\t200.5\t9\tnan\tnan\t7\nCONSENSUS\t12\t326.25\t9\t9\t3\t4\n"
    ),
    "profinder": (
        "Compound Name,Formula,Mass,RT,CAS ID,ko1,wt1\n1,,326.25,56.5,,1500.5,20\n2,,200.5,48,,,7\n"
        "3,,326.25,12,,3,4\n"
    ),
    "progenesis": (
        ",,,,Normalised abundance,,Raw abundance,,,\n,,,,KO,WT,KO,WT,Tags,\n"
        "Compound,m/z,Retention time (min),Anova (p),ko1,wt1,ko1,wt1,seen,Score\n"
        "56.5_326.25m/z,326.25,56.5,0.1,9,9,1500.5,20,x,40\n48_199.49n,200.5,48,0.1,9,9,0,7,,\n"
        "12_326.25m/z,326.25,12,0.1,9,9,3,4,,\n"
    ),
}
MWTAB = (
    "#METABOLOMICS WORKBENCH STUDY_ID:ST1\n#SUBJECT_SAMPLE_FACTORS:\tSUBJECT\tSAMPLE\tFACTORS\n"
    "SUBJECT_SAMPLE_FACTORS\tm1\tko1\tGroup:KO | Organ:cord\tBatch=3\n"
    "SUBJECT_SAMPLE_FACTORS\t-\twt1\tGroup:WT | Organ:cord\tBatch=4\n"
    "MS_METABOLITE_DATA_START\nSamples\tko1\twt1\nFactors\tGroup:KO\tGroup:WT\nurea\t\t7\n"
    "serine\t1500.5\t20\n"
    "MS_METABOLITE_DATA_END\nMETABOLITES_START\nmetabolite_name\tmoverz_quant\nserine\t326.25\nurea\t200.5\n"
    "METABOLITES_END\n"
)
COMPOUNDS = {
    "mwtab": MWTAB,
    "maf": (
        "metabolite_identification\tmass_to_charge\tretention_time\ttaxid\t"
        "smallmolecule_abundance_sub\tko1\twt1\n"
        "serine\t326.25\t5.5\t9606\t\t1500.5\t20\nurea\t200.5\t2\t9606\t\t\t7\n"
    ),
    "workflow4metabolomics": "dataMatrix\tko1\twt1\nurea\tNA\t7\nserine\t1500.5\t20\n",
    "metaboanalyst": "Patient ID,Muscle loss,urea,serine\nko1,KO,,1500.5\nwt1,WT,7,20\n",
    "metaboanalyst, in columns": "Sample,ko1,wt1\nDiet,KO,WT\nurea,,7\nserine,1500.5,20\n",
    "plain": "Metabolite,Class,HMDB,ko1,wt1\nurea,amide,,<LOD,7\nserine,acid,,1500.5,20\n",
}


def dialect_of(path):
    with open_table(path) as found:
        return found.dialect


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_features(tmp_path, name):
    table = table_of(tmp_path, EXPORTS[name])
    assert name.startswith(dialect_of(table.path))
    assert [sample.id for sample in table.samples] == ["ko1", "wt1"]
    assert table.mz.tolist() == list(table.feature_mz) == [200.5, 326.25, 326.25]
    assert table.feature_names == ("200.5@48", "326.25@12", "326.25@56.5")
    unit = 1 if name.partition(",")[0] in ("asari", "mztab-m", "openms") else 60
    assert table.feature_rt_s == (48 * unit, 12 * unit, 56.5 * unit)
    assert np.nan_to_num(table.intensities).tolist() == [[0, 3, 1500.5], [7, 4, 20]]


@pytest.mark.parametrize("name", COMPOUNDS)
def test_features_named_by_compound(tmp_path, name):
    table = table_of(tmp_path, COMPOUNDS[name])
    assert [sample.id for sample in table.samples] == ["ko1", "wt1"]
    assert table.feature_names == ("urea", "serine")
    assert table.feature_mz == ((200.5, 326.25) if name in ("mwtab", "maf") else (None, None))
    np.testing.assert_array_equal(table.intensities, [[np.nan, 1500.5], [7, 20]])


@settings(max_examples=80)
@given(name=st.sampled_from(sorted((EXPORTS | COMPOUNDS).keys() - {"xcms report with CAMERA"})), style=STYLES)
def test_any_way_of_saving_an_export_gives_the_same_table(tmp_path, name, style):
    text = (EXPORTS | COMPOUNDS)[name]
    rows = csv.reader(text.splitlines(), delimiter="\t" if "\t" in text else ",")
    grid = [[float(cell) if re.fullmatch(r"\d+\.\d+", cell) else cell for cell in row] for row in rows]
    clean, (saved,) = table_of(tmp_path, text), resolve(save_table(tmp_path, grid, style, "saved"))
    assert [(s.id, s.label) for s in saved.samples] == [(s.id, s.label) for s in clean.samples]
    assert (saved.feature_names, saved.feature_rt_s) == (clean.feature_names, clean.feature_rt_s)
    np.testing.assert_array_equal(saved.intensities, clean.intensities)


@pytest.mark.parametrize(
    "name", ["ms-dial", "mztab-m", "progenesis", "mwtab", "metaboanalyst", "metaboanalyst, in columns"]
)
def test_classes_are_taken_from_an_export(tmp_path, name):
    assert labels_in(write(tmp_path / "t.txt", (EXPORTS | COMPOUNDS)[name])) == {"ko1": "KO", "wt1": "WT"}


def test_ms_dial_gives_batches_order_and_roles_and_a_sheet_overrules_it(tmp_path):
    table = write(tmp_path / "t.txt", EXPORTS["ms-dial"])
    facts = [(s.batch, s.order, s.role) for s in with_facts(samples_in(table))]
    assert facts == [("1", 7, "sample"), ("2", 2, "qc")]
    samples = samples_in(table, write(tmp_path / "s.csv", "sample,label,batch\nko1,x,May\nwt1,y,June\n"))
    assert [(s.label, s.batch) for s in samples] == [("x", "May"), ("y", "June")]


def test_a_factor_called_group_is_no_subject(tmp_path):
    assert [(s.group, s.batch) for s in table_of(tmp_path, MWTAB).samples] == [("m1", "3"), ("", "4")]


@pytest.mark.parametrize(
    "text",
    [
        "m/z;Interval Width (+/- Da);Color;Name;Peak area - ko1 - Total Ion Count;Peak area - wt1 - None;\n"
        "326.25;0.4;#ff0000;;1500.5;20;\n200.5;0.4;#00ff00;;3;7;\n",
        "m/z;200.5;326.25\nko1;3;1500.5\nwt1;7;20\n",
    ],
)
def test_scils(tmp_path, text):
    table = table_of(tmp_path, "# Exported with SCiLS Lab Version 12\n# Object type: list\n#\n" + text)
    assert (dialect_of(table.path), [s.id for s in table.samples]) == ("scils", ["ko1", "wt1"])
    assert (table.mz.tolist(), np.asarray(table.intensities).tolist()) == (
        [200.5, 326.25],
        [[3, 1500.5], [7, 20]],
    )


@pytest.mark.parametrize(
    "text",
    [
        "Sample,Group,urea,serine\nko1,KO,1,2\nko2,KO,3,4\nwt1,WT,5,6\nwt2,WT,7,8\n",
        "Filename,ko1.mzML,ko2.mzML,wt1.mzML,wt2.mzML\nGroup,KO,KO,WT,WT\n"
        "1/100.5mz/2.5min,1,3,5,7\n2/200.5mz/3.5min,2,4,6,8\n",
        "Samples\tko1\tko2\twt1\twt2\nFactors\tKO\tKO\tWT\tWT\n100.5_2.5\t1\t3\t5\t7\n200.5_3.5\t2\t4\t6\t8\n",
    ],
)
def test_classes_under_other_headings(tmp_path, text):
    table = table_of(tmp_path, text)
    assert [(s.id, s.label, s.group) for s in table.samples[1:3]] == [("ko2", "KO", ""), ("wt1", "WT", "")]
    assert np.asarray(table.intensities).tolist() == [[1, 2], [3, 4], [5, 6], [7, 8]]


def test_metaboanalysts_group_stays_a_group_where_it_names_subjects(tmp_path):
    table = table_of(tmp_path, "Sample,Group,100.5,200.5\na,P1,1,2\nb,P1,3,4\nc,P2,5,6\nd,P2,7,8\n")
    assert [(s.label, s.group) for s in table.samples[1:3]] == [("", "P1"), ("", "P2")]


def test_a_maf_finds_its_assays_and_their_subjects_batches_and_qcs(tmp_path):
    maf = "metabolite_identification\tmass_to_charge\trun1\trun2\trun3\nurea\t\t1\t2\t3\n\t\t4\t5\t6\n"
    study = (
        "Source Name\tCharacteristics[Subject ID]\tCharacteristics[Sample type]\tSample Name\t"
        "Factor Value[Diet]\tFactor Value[Batch]\n"
        "s1\tP1\tsample\tu1\toats\t1\ns2\tP2\tsample\tu2\trye\t2\n"
        "s3\tnot applicable\tpooled quality control sample\tu3\t\t2\n"
    )
    assay = "Sample Name\tParameter Value[Injection order]\tMS Assay Name\tRaw Spectral Data File\n"
    assay += "".join(f"u{n}\t{4 - n}\trun{n}\tFILES/{n}.raw\n" for n in (1, 2, 3))
    files = (
        write(tmp_path / f"{name}.txt", text) for name, text in zip("msa", (maf, study, assay), strict=True)
    )
    (table,) = resolve(*files)
    assert table.feature_names == ("urea", "unknown")
    assert [(s.label, s.group, s.batch, s.order, s.role) for s in with_facts(table.samples)] == [
        ("oats", "P1", "1", 3, "sample"),
        ("rye", "P2", "2", 2, "sample"),
        ("", "s3", "2", 1, "qc"),
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("features.csv", "feature,mz,rt\nFT1,326.25,560\nFT2,200.5,480\n"),
        ("variableMetadata.tsv", "\tmz\trt\tKO\nFT1\t326.25\t560\t1\nFT2\t200.5\t480\t1\n"),
        ("definitions.csv", '"","mzmed","rtmed","npeaks","KO"\n"FT2",200.5,480,1,1\n"FT1",326.25,560,1,1\n'),
    ],
)
def test_a_list_of_features_gives_their_mz_and_times(tmp_path, name, text):
    values = write(tmp_path / "v.tsv", "\t1\t2\nFT1\t5\t6\nFT2\t7\t8\n")
    sheet = write(
        tmp_path / "sampleMetadata.tsv", "\tclass\tsampleType\tage\n1\tKO\tsample\t3\n2\tWT\tpool\t4\n"
    )
    (table,) = resolve(values, sheet, write(tmp_path / name, text))
    assert (table.feature_mz, table.feature_rt_s) == ((200.5, 326.25), (480, 560))
    assert np.asarray(table.intensities).tolist() == [[7, 5], [8, 6]]
    assert [(s.label, s.role) for s in with_facts(table.samples)] == [("KO", "sample"), ("WT", "qc")]
    assert "describes the features of no other table" in messages(resolve(tmp_path / name))[0]


def test_sdrf_names_the_files_before_their_conversion(tmp_path):
    header = (
        "source name\tcomment[label]\tcomment[x]\tcomment[x]\tcomment[data file]\tfactor value[disease]\n"
    )
    rows = {
        "a": "P1\tfree\t1\t2\ta.raw\tflu",
        "b": "P1\tfree\t1\t2\tb.raw\tflu",
        "c": "P2\tfree\t1\t2\tc.raw\tnone",
    }
    files = [write(tmp_path / f"{name}.mzML") for name in rows]
    samples = samples_in(write(tmp_path / "x.sdrf.tsv", header + "\n".join(rows.values())))
    assert [(s.file, s.group, s.label) for s in samples] == [
        (str(file), *facts)
        for file, facts in zip(files, [("P1", "flu"), ("P1", "flu"), ("P2", "none")], strict=True)
    ]


def test_an_isa_study_describes_the_rows_of_its_assay(tmp_path):
    study = write(
        tmp_path / "s_x.txt",
        "Source Name\tTerm Source REF\tSample Name\tFactor Value[Diet]\tTerm Source REF\tFactor Value[Sex]\n"
        "P1\t\turine 1\toats\t\tf\nP2\t\turine 2\trye\t\tm\nP3\t\tunused\trye\t\tm\n",
    )
    assay = write(
        tmp_path / "a_x.txt",
        "Sample Name\tProtocol REF\tLabel\tMS Assay Name\tRaw Spectral Data File\t"
        "Derived Spectral Data File\n"
        + "".join(f"urine {n}\tMS\t13C\t{run}\t{run}.d\t{run}.mzML\n" for n, run in ("1a", "1b", "2c")),
    )
    for run in "abc":
        write(tmp_path / f"{run}.mzML")
    samples = samples_in(study, assay, labelling=Labelling("Factor Value[Diet]"))
    assert [(s.id, s.group, s.label) for s in samples] == [
        ("a", "P1", "oats"),
        ("b", "P1", "oats"),
        ("c", "P2", "rye"),
    ]
    assert not any(labels_in(study, assay).values())  # of two factors, neither is chosen for the user


def test_a_plugin_is_asked_before_the_built_in_dialects(tmp_path, monkeypatch):
    def layout(table):
        header = table.find_header("rowmz")
        return header and SamplesInColumns(header, header.matching("(ko1).* height"), header.find("rowmz"))

    installed, load = plugins.installed, plugins.load
    outsider = {"zeta": [EntryPoint("zeta", "outsider:layout", "msimg.dialects")]}
    monkeypatch.setattr(
        plugins, "installed", lambda group: installed(group) | (outsider if group == "dialects" else {})
    )
    monkeypatch.setattr(plugins, "load", lambda group, name: layout if name == "zeta" else load(group, name))
    assert np.asarray(table_of(tmp_path, MZMINE_2).intensities).tolist() == [[9, 9, 9]]
    assert table_of(tmp_path, EXPORTS["asari"]).mz.tolist() == [200.5, 326.25, 326.25]


def test_info_says_what_the_columns_are_taken_for(tmp_path, msimg):
    said = json.loads(msimg("info", write(tmp_path / "t.txt", EXPORTS["ms-dial"]), "--json").out)
    assert (said["dialect"], said["sample_columns"], said["mz_column"]) == (
        "ms-dial",
        ["ko1", "wt1"],
        "Average Mz",
    )
    assert said["facts"] == ["label", "batch", "role", "Injection order"]
    assert (said["classes"], said["qcs"], said["missing_values"]) == ({"KO": 1}, 1, 1)
    assert "S/N average" in said["descriptor_columns"]


@pytest.mark.parametrize("start", ["label,,", ",label,", ",,label"])
def test_a_row_of_labels_under_the_header(tmp_path, start):
    header, body = MZMINE_2.split("\n", 1)
    path = write(tmp_path / "t.csv", f"{header}\n{start},,,KO,WT,\n{body}")
    assert labels_in(path) == {"ko1": "KO", "wt1": "WT"}


@pytest.mark.parametrize(
    "sheet",
    [
        "file,label,group\nraw\\wt1.mzML,WT,m2\nraw\\ko1.mzML,KO,m1\n",
        "sample,label,group\nko1,KO,m1\nwt1,WT,m2\n",
        "sample,ko1,wt1\nlabel,KO,WT\ngroup,m1,m2\n",
    ],
)
def test_a_sheet_beside_the_table_labels_it(tmp_path, sheet):
    samples = samples_in(write(tmp_path / "s.csv", sheet), write(tmp_path / "t.csv", MZMINE_2))
    assert [(s.id, s.label, s.group, s.columns) for s in samples] == [
        ("ko1", "KO", "m1", {}),
        ("wt1", "WT", "m2", {}),
    ]


def test_a_sheet_of_metadata_with_names_of_its_own(tmp_path):
    sheet = write(tmp_path / "s.tsv", "filename\tATTRIBUTE_type\nko1.mzML\tKO\nwt1.mzML\tWT\n")
    labels = labels_in(write(tmp_path / "t.csv", MZMINE_2), sheet, labelling=Labelling("attribute_type"))
    assert labels == {"ko1": "KO", "wt1": "WT"}


def test_rows_and_samples_that_do_not_meet_are_named(tmp_path, capsys):
    sheet = write(tmp_path / "s.csv", "sample,label\nko1,KO\nwt2,WT\n")
    assert "no table has a sample 'wt2'" in messages(resolve(write(tmp_path / "t.csv", MZMINE_2), sheet))[0]
    assert "does not list wt1" in capsys.readouterr().err


def test_a_sheet_may_not_contradict_the_table(tmp_path):
    table = write(tmp_path / "t.csv", "sample,label,100,200\na,x,1,2\n")
    with pytest.raises(MsimgError, match="'y' here and 'x' in the table"):
        resolve(table, write(tmp_path / "s.csv", "sample,label\na,y\n"))


def test_a_feature_without_an_mz_is_not_dropped(tmp_path):
    path = write(tmp_path / "t.csv", MZMINE_2.replace("200.5", "NaN"))
    assert "'NaN' is not an m/z" in messages(resolve(path))[0]


def test_ungrouped_peaks_are_refused(tmp_path, msimg):
    path = write(tmp_path / "t.csv", "mz,rt,into,maxo,sample\n100.5,12,900,80,1\n100.5,13,700,60,2\n")
    assert "export the grouped features" in msimg("bin", path, "-o", tmp_path / "out", status=1).err
