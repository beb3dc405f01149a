"""Hot spots as a table, and maps over photographs."""

import numpy as np
import PIL.Image
import pytest
from references import table, write

Y, X = np.indices((120, 160))


def spot(x, y, sigma, height):
    return height * np.exp(-((X - x) ** 2 + (Y - y) ** 2) / (2 * sigma**2))


def test_hot_spots_have_their_closed_forms_frame_by_frame(run):
    noise = 0.05 * np.random.default_rng(0).normal(size=(3, *X.shape))
    plate = 8 * ((abs(X - 115) < 40) & (abs(Y - 80) < 35))
    first = 20 + 0.01 * X + spot(30.3, 25, 4, 30) + 12 * (np.hypot(X - 30, Y - 85) < 9)
    write("p.h5", temperature=np.array([first, 20 + plate + spot(115, 80, 3, 10), 20 + 0 * X]) + noise)
    spots = table(run("field-peaks p.h5 --format csv").stdout)
    assert spots["frame"].tolist() == [0, 0, 1]
    assert spots["x"][0] == pytest.approx(30.3, abs=0.1)
    np.testing.assert_allclose(spots["rise"], [30, 12, 10], atol=0.35)
    np.testing.assert_allclose(spots["surroundings"], [20.3, 20.3, 28], atol=0.15)
    half_widths = 2 * np.log(2) * np.pi
    np.testing.assert_allclose(spots["area"], [16 * half_widths, 81 * np.pi, 9 * half_widths], rtol=0.07)
    share = 0.5 / np.log(2)  # of a Gaussian's height, in the mean above half of it
    np.testing.assert_allclose(spots["mean"], [20.3 + 30 * share, 32.3, 28 + 10 * share], atol=0.5)


def test_spots_that_touch_share_their_area_and_gaps_are_passed_over(run):
    picture = spot(60, 60, 5, 10) + spot(75, 60, 5, 10)
    picture[:10] = np.nan
    write("p.h5", g=picture, g_std=0.01 * X)
    spots = table(run("field-peaks p.h5 --format csv").stdout)
    assert spots["area"][0] == spots["area"][1]
    assert spots["area"].sum() == np.sum(picture > spots["surroundings"][0] + spots["rise"][0] / 2)
    assert sorted(spots["g_std"]) == pytest.approx([0.6, 0.75])


def centre_of(mask):
    return np.mean(np.nonzero(mask), axis=1)[::-1]


def misplacement(run, options, source="map.h5"):
    """How far the map's one hot cell is drawn from the photograph's red mark, as a share of the figure's width."""
    centres = []
    for opacity in 0, 1:
        run(f"field-plot {source} {options} --range 0.5:1 --colours viridis --opacity {opacity} -o f.png")
        centres.append(np.asarray(PIL.Image.open("f.png").convert("RGB")).astype(int))
    bare, covered = centres
    mark = (bare[..., 0] > 200) & (bare[..., 1] < 80)
    return np.hypot(*(centre_of(mark) - centre_of(abs(bare - covered).sum(-1) > 60))) / bare.shape[1]


@pytest.fixture
def photo(run):
    pixels = np.full((300, 400, 3), 90, "u1")
    pixels[72:79, 297:304] = 255, 0, 0
    picture = PIL.Image.fromarray(pixels)
    picture.save("photo.png")
    exif = PIL.Image.Exif()
    exif[0x112] = 6
    picture.transpose(PIL.Image.Transpose.ROTATE_90).save("turned.jpg", exif=exif, quality=95)
    x, y = np.linspace(-0.6, 0.6, 49), np.linspace(-0.5, 0.5, 41)
    write("bare.h5", u=1.0 * (np.hypot(x - 0.5, y[:, None] - 0.375) < 0.01), x=x, y=y)
    run("field-convert bare.h5:u --axes y,x -o map.h5")


@pytest.mark.parametrize("file", ["photo.png", "turned.jpg"])
def test_map_lies_on_a_photograph_by_its_extent(run, photo, file):
    assert misplacement(run, f"--photo {file} --photo-extent x=-1:1,y=-0.75:0.75") < 0.003
    assert misplacement(run, f"--photo {file}") > 0.03


@pytest.mark.parametrize("count", [2, 3, 4, 6])
def test_map_lies_on_a_photograph_by_matching_points(run, photo, count):
    projection = np.array([[180, 40, 0], [40, -180, 0], [0, 0, 1.0]])
    projection[0, 1] += 50 * (count > 2)
    projection[2, :2] = np.array([0.2, -0.15]) * (count > 3)

    def shown(point):
        ray = projection @ [*(np.array(point) - (0.5, 0.375)), 1]
        return ray[:2] / ray[2] + (300, 75)

    points = [(-0.4, -0.3), (0.4, -0.2), (0, 0.4), (-0.5, 0.3), (0.1, 0.1), (0.3, -0.4)][:count]
    matches = " ".join(f"--match {x},{y}={shown((x, y))[0]},{shown((x, y))[1]}" for x, y in points)
    assert misplacement(run, f"--photo photo.png {matches}") < 0.003


def test_picture_without_coordinates_keeps_row_zero_on_top(run, photo):
    write("picture.h5", g=1.0 * ((X == 120) & (Y == 30)))
    assert misplacement(run, "--photo photo.png", "picture.h5") < 0.004
    assert misplacement(run, "--photo photo.png --match 0,0=0,0 --match 100,0=250,0", "picture.h5") < 0.004


def test_bad_photographs(run, photo):
    for options, words, status in (
        ("--photo map.h5", "PNG or a JPEG", 1),
        ("--photo <(head -c 1500 turned.jpg)", "JPEG", 1),
        ("--photo <(head -c 300 photo.png)", "cut short", 1),
        ("--photo photo.png --match 0,0=1,1", "two to four", 2),
        ("--photo photo.png --match 0,0=0,0 --match 1,1=5,5 --match 2,2=10,10", "one line", 2),
        ("--photo-extent x=0:1,y=0:1", "there is none", 2),
    ):
        assert words in run(f"field-plot map.h5 {options} -o f.png", status).stderr
