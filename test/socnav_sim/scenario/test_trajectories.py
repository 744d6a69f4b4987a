import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from socnav_sim import ScenarioError
from socnav_sim.scenario.trajectories import load_trajectories

ROWS = [(0, 1, 0.5, 2.0), (10, 1, 1.0, 2.25), (10, 2, -3.0, 1.5), (20, 2, -3.5, 1.0)]


def table(form, rows=ROWS):
    return "".join(form.format(*row) + "\n" for row in rows)


PLAIN, CSV = table("{}\t{}\t{}\t{}"), table("{},{},{},{}")
SAVED = {
    "tabs": PLAIN,
    "aligned": table("  {:6.1f} {:4.1f} {:e} {:8}"),
    "header": "frame,id,x,y\n" + CSV,
    "unknown header": "Bild,Wer,Ost,Nord\n" + CSV,
    "title": "Lobby, 3 May\n\nFrame ID,Ped ID,x (m),y (m)\n" + CSV,
    "comment": "# 25 30\n# id frame x y\n" + table("{1} {0} {2} {3}"),
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "unicode text": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": ("\ufeff" + CSV).encode("utf-16-be"),
    "blank rows": ",,,\n" + CSV.replace("\n", ",\n,,,\n\n"),
    "quoted": table('"{}", "{}", "{}", "{}"'),
    "decimal commas": table("{};{};{};{}").replace(".", ","),
    "other order": ",y,x,note,person,frame\n" + table("7,{3},{2},ok,p{1},{0}"),
    "unsorted": table("{} {} {} {}", [ROWS[i] for i in (1, 3, 0, 2)]),
    "falling ids": table("{} -{} {} {}"),
    "repeated": PLAIN + PLAIN,
    "quoted decimal commas": table('{},{},"{}","{}"').replace(".", ","),
    "savetxt": "# frame id y x\n" + table("{0},{1},{3},{2}"),
    "tabs and spaces": table("{}\t\t{} {}\t{}"),
    "minus sign": CSV.replace("-", "\N{MINUS SIGN}"),
    "long preamble": "# set-up\n" * 50 + PLAIN,
    "two-word names": "Frame ID Ped ID x y\n" + table("{} {} {} {}"),
    "names in Latin-1": table("{},Zo{},{},{}")
    .replace("o1", "oé")
    .replace("o2", "oë")
    .encode("cp1252"),
    "eth": table("{:e} {:e} {:e} 0.0e+00 {:e} 1.2 0 0.3"),
}


@pytest.fixture
def read(tmp_path):
    def load(text, frame_rate=25):
        (tmp_path / "walk.txt").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_trajectories(tmp_path / "walk.txt", frame_rate)

    return load


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    tracks = read(text)
    assert tracks.track.tolist() == [0, 0, 1, 1]
    assert tracks.time == pytest.approx([0, 0.4, 0.4, 0.8])
    assert tracks.position.tolist() == [0.5 + 2j, 1 + 2.25j, -3 + 1.5j, -3.5 + 1j]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no table of numbers"),
        (PLAIN.encode("utf-16-le"), "not UTF-8"),
        (PLAIN.encode("utf-32"), "not UTF-8"),
        (PLAIN + "30\t2\t1.0\n", "line 5: expected 4 values, got 3"),
        (PLAIN + "30\t2\tnan\t1\n", "line 5: x: expected a number"),
        (PLAIN + "30\tn/a\t1\t1\n", "line 5: person: expected a number"),
        ("0\tn/a\t1\t1\n" + PLAIN, "line 1 has a name and line 2 a number"),
        (PLAIN + "1,030\t2\t1.0\t1\n", "line 5 has a comma in a number and line 1 a point"),
        (PLAIN + "20\t2\t1.0\t1\n", "lines 4 and 5 put one person in two places"),
        (table("{} {} {} {} 1.7"), "expected four columns .* got 5"),
        (table("{} {} {} {} 1 1 1 1"), "not ETH's matrix"),
        ("who,frame,x,y\n" + CSV, "header is unclear"),
        ("0,10,10,20,30\n1,1,2,2,2\n1,2,3,4,5\n1,2,3,4,5\n", "transpose"),
        ("0,1,2,3\n" + CSV, "header that pandas writes"),
        ("frame,id,x,y\n0,1,1,2\n10,1,1,5,2,5\n", "line 3: expected 4 values, got 6"),
        ("frame id x y z\n0 1 1 2 9\n10 1 2 9\n", "line 3: expected 5 values, got 4"),
        ("frame,id,x (ft),y (ft)\n" + CSV, "convert positions to metres"),
        ("Ped ID Frame ID x y\n" + table("{1} {0} {2} {3}"), "header is unclear"),
        ("0 1 0 0\n1e-300 1 1 1\n" + PLAIN, "two places"),
        (PLAIN + "1e300 1 0 0", "frame: 1e.300 is too large"),
        pytest.param("1," * 6000, "longer than the limit", id="wide"),
        pytest.param("\n" * 5_000_001, "limit of 5,000,000 lines", id="long"),
        ("2 - the number of splines\n", "UCY splines"),
        ("0 1 100 200\n10 1 120 210\n", "median of 55.9 m/s"),
        ("0 1 500000 0\n10 1 500001 0\n", "subtract an origin"),
        ("0 1 0 0\n0 2 1 1\n", "nobody is in more than one frame"),
    ],
)
def test_what_cannot_be_read_with_certainty_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(ScenarioError, match=rf"walk\.txt: .*{cause}"):
        read(text)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.permutations(range(4)),
    st.sampled_from([",", ";", "\t", " ", "|", ", ", "   "]),
    st.sampled_from(["{}", '"{}"', "{:e}", "{:+.3f}"]),
    st.sampled_from(["", "Run 3, camera 2\n\n", "\ufeff", "# 25 fps\n"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.booleans(),
)
@example(order=[2, 1, 0, 3], gap=" ", form="{}", title="", end="\n", commas=True)
def test_any_mix_of_habits_reads_the_same(tmp_path_factory, order, gap, form, title, end, commas):
    mark = "," if commas and ("," not in gap or '"' in form) else "."
    lines = [[("Frame", "ID", "X", "Y")[i] for i in order]] * (order != sorted(order))
    lines += [[form.format(row[i]).replace(".", mark) for i in order] for row in ROWS]
    path = tmp_path_factory.getbasetemp() / "habits.csv"
    path.write_bytes((title + end.join(map(gap.join, lines))).encode())
    tracks = load_trajectories(path, 25)
    assert tracks.time == pytest.approx([0, 0.4, 0.4, 0.8])
    assert tracks.position.tolist() == [complex(x, y) for *_, x, y in ROWS]


def test_somebody_who_is_gone_for_long_does_not_glide_to_where_they_return(read):
    tracks = read(table("{0} 1 {0} 0", [(frame,) for frame in (0, 1, 3, 4, 60, 61)]), 1)
    assert tracks.track.tolist() == [0, 0, 0, 0, 1, 1]


def test_a_damaged_table_is_read_or_refused_in_one_line(read):
    chance, messages = np.random.default_rng(0), []
    for text in chance.choice([each for each in SAVED.values() if isinstance(each, str)], 400):
        at = chance.integers(len(text))
        try:
            tracks = read(text[:at] + chance.choice(list(',;"\t\n #-e.x9')) + text[at + 1 :])
            assert np.isfinite(tracks.velocity).all()
        except ScenarioError as error:
            messages.append(str(error))
    assert messages
    assert not any("\n" in message for message in messages)


@pytest.mark.parametrize(
    ("name", "frame_rate", "samples", "speed"),
    [
        ("four_column/biwi_eth.txt", 15, 5492, 1.49),
        ("four_column/biwi_hotel.txt", 25, 6543, 1.45),
        ("four_column/crowds_zara01.txt", 25, 5153, 1.17),
        ("four_column/crowds_zara02.txt", 25, 9722, 1.16),
        ("four_column/students003.txt", 25, 17953, 0.79),
        ("obsmat/eth_obsmat.txt", 15, 8908, 1.50),
    ],
)
def test_public_recordings_have_their_known_speeds(repository, name, frame_rate, samples, speed):
    path = repository / "../shared/data/trajectories" / name
    if not path.exists():
        pytest.skip("needs the recordings in ../shared/data")
    tracks = load_trajectories(path, frame_rate)
    speeds = abs(tracks.velocity)
    assert len(speeds) == samples
    assert np.median(speeds[speeds > 0.2]) == pytest.approx(speed, abs=0.01)


def walks(frames, stride, people=3, standing=0, frame_step=1, jitter=0.0):
    """Rows of people who advance by `stride` a sample, beside others who stand."""
    chance = np.random.default_rng(0)
    return [
        (i * frame_step, person, round(i * stride * (person < people) + shake, 3), person)
        for person in range(people + standing)
        for i, shake in enumerate(chance.uniform(-jitter, jitter, frames))
    ]


@pytest.mark.parametrize("jitter", [0, 1])
def test_pixels_are_refused_even_if_most_people_stand(read, jitter):
    with pytest.raises(ScenarioError, match=r"one in ten at 4\d\.\d; .* positions are in metres"):
        read(table("{} {} {} {}", walks(60, 1.5, standing=7, jitter=jitter)), 30)


def test_pixels_are_refused_even_if_one_walks_and_forty_sway(read):
    swaying = [(f, p, 100 + 0.3 * (f % 5 < 2), 20 * p) for p in range(40) for f in range(60)]
    walking = [(f, 40, 1.5 * f, 5) for f in range(60)]
    with pytest.raises(ScenarioError, match=r"median of 45\.0 m/s"):
        read(table("{} {} {} {}", swaying + walking), 30)


def test_the_samples_rate_given_as_the_frame_rate_is_refused(read):
    text = table("{} {} {} {}", walks(20, 0.5, standing=4, frame_step=10))
    with pytest.raises(ScenarioError, match=r"frame_rate 2\.5 .* 0\.12 m/s; .* rises by 10 a"):
        read(text, 2.5)
    assert abs(read(text, 25).velocity).max() == pytest.approx(1.25)


def test_a_crowd_that_may_be_jammed_loads_and_names_the_frame_rate(read, caplog):
    assert abs(read(table("{} {} {} {}", walks(40, 0.05)), 2.5).velocity).max() < 0.13
    (message,) = caplog.messages
    assert "at frame_rate 2.5 people walk at only 0.1" in message


@pytest.mark.parametrize(
    "rows",
    [
        walks(100, 0.0, jitter=0.02),
        walks(100, 0.05, people=1, standing=30, jitter=0.02),
        [(frame, who, round(x * 4) / 4, y) for frame, who, x, y in walks(100, 0.05)],
        [(frame, who, x + 80 * (frame == 50), y) for frame, who, x, y in walks(100, 0.05)],
    ],
    ids=["all stand", "most stand", "a coarse grid", "a glitch"],
)
def test_sound_recordings_load_without_a_word(read, caplog, rows):
    assert len(read(table("{} {} {} {}", rows)).time) == len(rows)
    assert not caplog.messages


@pytest.mark.parametrize("header", ["# PersID\tFrame\tX\tY\tZ", "#ID\tFR\tx/m\ty/m\tz/m"])
def test_the_headers_of_pedestrian_experiments_are_understood(read, header):
    tracks = read(f"{header}\n" + table("{1}\t{0}\t{2}\t{3}\t1.7", walks(40, 0.05)))
    assert tracks.velocity[tracks.continues] == pytest.approx(1.25)


def test_a_long_table_of_five_columns_is_told_of_a_header_and_metres_and_not_to_transpose(read):
    with pytest.raises(ScenarioError, match=r"got 5; add a header .* positions in metres$"):
        read(table("{1} {0} {2} {3} 170", walks(40, 5)))
