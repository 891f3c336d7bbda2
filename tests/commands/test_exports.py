"""Exports, rosters and gradebooks. In place of the examiner, the text RIGHT passes."""

import csv
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pytest

from warpbook.cli import main
from warpbook.commands.grading import archives, examiner

RIGHT, WRONG = "// right, café\n", "// wrong\n"


@pytest.fixture(autouse=True)
def quick_marks(tmp_path, monkeypatch):
    def examine(questions, own, timeout):
        return {
            each: examiner.Mark("passed" if each[1].strip() == RIGHT.strip() else "wrong_result")
            for each in questions
        }

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(examiner, "examine", examine)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def notebook(*cells, outputs=()):
    cells = [{"cell_type": "code", "source": cell, "outputs": outputs} for cell in cells]
    return json.dumps({"cells": cells})


def write(files):
    for name, data in files.items():
        path = Path("class", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return "class"


def write_zip(files):
    Path("class.zip").write_bytes(zipped(files))
    return "class.zip"


def write_wrapped_zip(files):
    return write_zip({f"week 1/{name}": data for name, data in files.items()} | {"__MACOSX/x": ""})


def write_zip_in_a_folder(files):
    return write({"submissions.zip": zipped(files)})


def read(name="grades.csv"):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def check(source, *options):
    assert main(["check", source, "--only", "00_add", *options]) == 0
    return {row["student"]: row["outcome"] for row in read()}


CANVAS = {
    "leeann_101_9001_00_add.cu": WRONG,
    "leeann_101_9002_00_add-1.cu": RIGHT,
    "leeann_102_9003_00_add.cu": WRONG,
    "müllerzoë_LATE_103_9004_my work.zip": zipped({"hw/00_add.cu": RIGHT}),
    "ngbo_104_text.html": "<p>sorry</p>",
}
MOODLE = {
    "Ann Lee_11_assignsubmission_file_/00_add.cu": RIGHT,
    "Ann Lee_11_assignsubmission_onlinetext_/onlinetext.html": "",
    "Zoë Müller_12_assignsubmission_file/hw.zip": zipped({"00_add.cu": RIGHT}),
    "Bo Ng_13_assignsubmission_file_00_add.cu": WRONG,
}
LAYOUTS = {
    "Canvas": (
        CANVAS,
        {
            "leeann (101)": "passed",
            "leeann (102)": "wrong_result",
            "müllerzoë": "passed",
            "ngbo": "missing",
        },
    ),
    "anonymous": (
        {"anon_a1B2c_7_00_add.cu": RIGHT, "LATE_anon_12345_8_00_add.cu": WRONG},
        {"anon_a1B2c": "passed", "anon_12345": "wrong_result"},
    ),
    "Moodle": (MOODLE, {"Ann Lee": "passed", "Zoë Müller": "passed", "Bo Ng": "wrong_result"}),
    "folders": (
        {"ann/a/b/00_add.cu": RIGHT, "bo_1_2_x/00_add.cu": WRONG, "marks_2026_10_a.csv": ""},
        {"ann": "passed", "bo_1_2_x": "wrong_result"},
    ),
    "zips": (
        {"ann.zip": zipped({"00_add.cu": RIGHT}), "bo.ZIP": zipped({"a\\00_add.cu": RIGHT})},
        {"ann": "passed", "bo": "passed"},
    ),
}


@pytest.mark.parametrize("pack", [write, write_zip, write_wrapped_zip, write_zip_in_a_folder])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_export_is_taken_as_it_comes(layout, pack):
    files, outcomes = LAYOUTS[layout]
    assert check(pack(files)) == outcomes


def test_an_export_in_a_folder_is_not_one_student():
    source = write({f"canvas/{name}": data for name, data in CANVAS.items()})
    assert check(source) == LAYOUTS["Canvas"][1]


def test_an_answer_is_found_however_it_was_saved():
    crlf = RIGHT.replace("\n", "\r\n")
    names = ["00_add (1).cu", "00_Add.CU", "00_add.cu.txt", "00 add - Copy.cu", "ann_00_add_v2.cu"]
    forms = [(name, RIGHT) for name in names]
    forms += [("00_add.cu", crlf.encode(each)) for each in ("cp1252", "utf-16", "utf-8-sig")]
    forms += [
        ("00_add.cu", f"%%cuda --check 00_add\n{RIGHT}"),
        ("a.ipynb", notebook(f"%%cuda --check 00_add\r\n{crlf}")),
        ("a.IPYNB", notebook(["%%writefile exercises/00_add.cu\n", RIGHT])),
        ("a.ipynb", notebook('%%writefile "00_add.cu"\n', f"%%writefile -a 00_add.cu\n{RIGHT}")),
    ]
    outcomes = check(write({f"{n}/{name}": data for n, (name, data) in enumerate(forms)}))
    assert outcomes == {str(n): "passed" for n in range(len(forms))}
    assert not any(row["detail"] for row in read())


def test_a_generators_text_is_graded_and_its_python_is_not_run():
    output = {"data": {"text/plain": ["// What `generate` wrote for 00_add.\n"]}}
    files = {"ann/a.ipynb": notebook("", outputs=[output]), "bo/00_add.py": "open('ran', 'w')"}
    assert check(write(files)) == {"ann": "wrong_result", "bo": "missing"}
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("add.cu", RIGHT, "add.cu is not the .cu file of an exercise"),
        ("hw.rar", "", "hw.rar is not"),
        ("a.ipynb", "{", "a.ipynb cannot be read"),
        ("a.ipynb", notebook("1"), "a.ipynb has no"),
        ("a.ipynb", notebook("%%cuda --check 00_ad\n"), "for no exercise, or too long: 00_ad"),
        ("hw.zip", "PK", "hw.zip is damaged"),
        ("00_add.cu", "/" * 1_000_001, "past the limit of 1 MB"),
        ("a.zip", zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": ""})})}), "3 zips within"),
        ("a.zip", zipped({"00_add.cu": RIGHT, "big": bytes(3_000_000)}), "unpacks past the limit"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_that_is_left_out_is_named_in_the_row(name, content, words, capsys, monkeypatch):
    monkeypatch.setattr(archives, "STUDENT_LIMITS", (2_000_000, 10))
    source = write({f"ann/{name}": content, "bo/00_add.cu": RIGHT})
    assert check(source, "--gradebook", "book.csv") == {"ann": "missing", "bo": "passed"}
    assert words in read()[0]["detail"]
    assert words in read("book.csv")[0]["notes"]
    assert words in capsys.readouterr().out


def test_a_link_to_a_classmates_answer_is_not_followed():
    write({"ann/00_add.cu": RIGHT, "bo/notes.txt": ""})
    try:
        Path("class/bo/00_add.cu").symlink_to("../ann/00_add.cu")
    except OSError:
        pytest.skip("needs the right to make links")
    assert check("class") == {"ann": "passed", "bo": "missing"}


def test_a_whole_copy_is_handed_in_without_remarks():
    main(["lab", "class/ann/workbook", "--copy-only"])
    Path("class/bo").mkdir()
    assert check("class") == {"ann": "wrong_result", "bo": "missing"}
    assert not read()[0]["detail"]


def test_nothing_is_unpacked(tmp_path):
    source = write_zip({"ann/00_add.cu": RIGHT, "bo/00_add.cu": WRONG, "../00_add.cu": RIGHT})
    assert check(source) == {"ann": "passed", "bo": "wrong_result"}
    assert {file.name for file in tmp_path.iterdir()} == {"class.zip", "grades.csv"}
    assert not (tmp_path.parent / "00_add.cu").exists()


def test_an_export_past_the_limit_is_refused(monkeypatch, capsys):
    monkeypatch.setattr(archives, "EXPORT_LIMITS", (1_000_000, 10))
    assert main(["check", write_zip({"ann/big": bytes(1_000_001)})]) == 1
    assert "past the limit of 1 MB" in capsys.readouterr().err


@pytest.mark.parametrize(
    "files",
    [
        {"ann_00_add.cu": RIGHT, "bo_00_mirror.cu": RIGHT},
        dict.fromkeys(["ann.ipynb", "bo.ipynb"], notebook("%%cuda --check 00_add\n")),
        {"week/ann/00_add.cu": RIGHT, "week/bo/00_add.cu": RIGHT},
        {"one.zip": zipped(CANVAS), "two.zip": zipped(MOODLE)},
    ],
)
def test_it_stops_if_it_cannot_tell_the_students_apart(files, capsys):
    assert main(["check", write(files)]) == 1
    assert "Cannot tell the students apart" in capsys.readouterr().err
    assert not Path("grades.csv").exists()


def test_one_students_files_are_one_student():
    files = {"00_add.cu": WRONG, "00_add (1).cu": RIGHT, "00_add.old1.cu": "", "00_mirror.cu": ""}
    assert check(write(files)) == {"class": "passed"}


@pytest.mark.parametrize(
    ("files", "roster", "outcomes"),
    [
        (
            CANVAS,
            'Student,ID,SIS User ID,Essay (5)\n  Points Possible,,,10\n"Lee, Ann",102,007,\n'
            '"Lee, Ann",101,008,\n"Muller, Zoe",103,009,\n"Idle, Eric",105,010,\n',
            {
                "Lee, Ann (102)": "wrong_result",
                "Lee, Ann (101)": "passed",
                "Muller, Zoe": "passed",
                "Idle, Eric": "missing",
                "ngbo": "missing",
            },
        ),
        (
            MOODLE,
            "Autumn term;;\r\n\r\nLast name;First name;ID number\r\n"
            "Lee;Ann;12\r\nMüller;Zoë;1\r\nIdle;Eric;13\r\n;;\r\n",
            {
                "Ann Lee": "passed",
                "Zoë Müller": "passed",
                "Eric Idle": "missing",
                "Bo Ng": "wrong_result",
            },
        ),
        (
            {"Participant_7_assignsubmission_file/00_add.cu": RIGHT},
            "Identifier,Status\nParticipant 7,\nParticipant 8,\n",
            {"Participant 7": "passed", "Participant 8": "missing"},
        ),
        (
            {"007123/00_add.cu": RIGHT, "bng/00_add.cu": RIGHT},
            "Name\tID\tE-mail\nAnn\t7123\t\nBo\t2\tbng@example.org\n",
            {"Ann": "passed", "Bo": "passed"},
        ),
        ({"ann lee/00_add.cu": RIGHT}, "Name\nLee, Ann\n", {"Lee, Ann": "passed"}),
    ],
)
def test_a_roster_gives_everyone_a_row(files, roster, outcomes):
    Path("roster.csv").write_bytes(roster.encode("cp1252"))
    assert check(write(files), "--roster", "roster.csv") == outcomes


@pytest.mark.parametrize(
    ("roster", "words"),
    [
        ("Name,ID\nAnn Lee,1\nAnn Lee,2\n", "which of 2 students"),
        ("Name\nAnn Lee\n", "Both leeann (101) and leeann (102)"),
        ("Ann Lee\nBo Ng\n", "no column such as Name"),
        ("Name,ID\n", "no student"),
    ],
)
def test_a_roster_is_not_guessed_at(roster, words, capsys):
    Path("roster.csv").write_bytes(roster.encode())
    assert main(["check", write(CANVAS), "--roster", "roster.csv"]) == 1
    assert words in capsys.readouterr().err


def test_a_gradebook_keeps_text_as_text():
    Path("roster.csv").write_bytes(b"Name,ID\n=1+1,12E3\nAnn Lee,007123\n")
    source = write({"leeann_LATE_5_6_00_add.cu": RIGHT})
    for name in ("book.xlsx", "book.csv"):
        check(source, "--roster", "roster.csv", "--gradebook", name)
    sheet = openpyxl.load_workbook("book.xlsx").active
    assert list(sheet.values) == [
        ("student", "id", "00_add", "total", "late", "notes"),
        ("=1+1", "12E3", 0, 0, None, "Nothing was handed in."),
        ("Ann Lee", "007123", 1, 1, "late", None),
    ]
    assert sheet["A2"].data_type == "s"
    found = [(row["student"], row["id"], row["total"]) for row in read("book.csv")]
    assert found == [("'=1+1", "12E3", "0"), ("Ann Lee", "007123", "1")]
