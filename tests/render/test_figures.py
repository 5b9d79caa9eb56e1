import io
import subprocess
import sys
import warnings
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from ces.api.results import presented
from ces.core.errors import InputError, Notice
from ces.render.figures import style as fonts
from ces.render.figures.curves import action_curves
from ces.render.figures.strip import comic_strip
from ces.render.figures.style import figure_bytes, style
from ces.render.graph_grid import GraphGrid
from ces.render.pictures import Album
from ces.render.text.narrative import story
from experiments.figures.causal_graph import causal_graph

FIGURES = [comic_strip, causal_graph, action_curves]


def words(figure):
    return " ".join(text.get_text() for axes in figure.axes for text in axes.texts)


@pytest.mark.parametrize("draw", FIGURES)
def test_text_stays_text_and_on_the_sheet(awkward, draw):
    figure = draw(awkward)
    with style():
        figure.draw_without_rendering()  # mathtext would raise on the hostile names
        inked = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer())
    width, height = figure.get_size_inches()
    assert min(inked.x0, inked.y0, width - inked.x1, height - inked.y1) > -0.02


@pytest.mark.parametrize("detail", ["brief", "normal", "full"])
def test_the_strip_s_lines_never_overlap(make_explanation, detail):
    figure = comic_strip(make_explanation(frames=4, states=["a_long_name" * 5, "vx"]), detail)
    with style():
        figure.set_dpi(200)
        renderer = FigureCanvasAgg(figure).get_renderer()
        boxes = [text.get_window_extent(renderer).padded(-2) for text in figure.axes[0].texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)


def test_the_strip_tells_every_frame_and_flags_doubts(make_explanation):
    told = words(comic_strip(make_explanation(), "full"))
    assert all(f"Steps {start}-{start + 10}" in told for start in (0, 10, 20))
    assert (told.count("(weak,"), told.count("Caution")) == (1, 1)


def test_the_strip_follows_the_narrative_in_type_that_a_readme_can_show(crash):
    figure, told = comic_strip(crash), story(crash)
    said = [*told.opening, *(s.text for part in told.parts for s in part.sentences), *told.notes]
    assert all(sentence in words(figure) for sentence in said)
    pixels_a_point = 830 / (figure.get_figwidth() * 72)
    assert min(text.get_size() for text in figure.axes[0].texts) * pixels_a_point > 10.9


def test_a_very_long_strip_says_what_it_leaves_out(make_explanation):
    told = words(comic_strip(make_explanation(frames=50, length=1, edges=False), "full"))
    assert "Frames 30 to 45 are" in told
    assert "Steps 49-50" in told


def test_the_graph_draws_each_edge_and_dashes_the_weak_one(make_explanation):
    explanation = make_explanation()
    (curves,) = causal_graph(explanation).axes[0].collections
    assert len(curves.get_paths()) == sum(len(frame.edges) for frame in explanation.frames)
    assert sum(dashes is not None for _, dashes in curves.get_linestyles()) == 1


def test_an_action_lights_the_path_to_a_later_effect(make_explanation):
    explanation = make_explanation()
    first = explanation.frames[0]
    first.effects[0] = first.effects[0].model_copy(update={"step": 20})
    layout = GraphGrid(explanation)
    causes, effects, links = layout.lit(("main", 0))
    assert (causes, effects) == ({("x", 0)}, {("vx", 2)})
    assert {(layout.links[i].source, layout.links[i].target) for i in links} == {
        (("x", 0), ("main", 0)),
        (("main", 0), ("vx", 1)),
        (("vx", 1), ("vx", 2)),
    }


@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
def test_bytes_depend_on_neither_the_date_nor_the_user_s_style(make_explanation, kind, monkeypatch):
    explanation = make_explanation(frames=1, pictures=True)
    first = figure_bytes(comic_strip(explanation), kind)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000")
    with matplotlib.rc_context({"font.family": "serif", "figure.facecolor": "red"}):
        assert figure_bytes(comic_strip(explanation), kind) == first
        assert matplotlib.rcParams["figure.facecolor"] == "red"


def test_a_trail_fades_the_past_and_keeps_the_scenery(make_picture):
    album = Album({step: make_picture(step, 10) for step in range(11)})
    row = np.asarray(album.trail(2, 5).convert("L"))[150]
    brightness = [int(row[30 + 42 * step]) for step in range(11)]
    assert max(brightness[:2] + brightness[6:]) < 10
    assert 40 < brightness[2] < brightness[4] < 160 < 240 < brightness[5]


def test_a_moving_camera_leaves_no_trail(make_picture):
    rng = np.random.default_rng(0)
    pictures = {step: make_picture(step, 4, noise=rng) for step in range(5)}
    assert np.array_equal(Album(pictures).trail(0, 4), Image.open(io.BytesIO(pictures[4])))


def test_a_damaged_picture_is_refused(make_picture):
    with pytest.raises(InputError, match="step 1 is damaged"):
        Album({0: make_picture(0, 1), 1: make_picture(1, 1)[:60]})


def test_chinese_names_get_a_font_or_a_notice(make_explanation, monkeypatch):
    explanation = make_explanation(frames=1, states=["高度", "速度"], actions=["推力"])
    if not any("CJK" in f.name or "WenQuanYi" in f.name for f in fonts.fontManager.ttflist):
        pytest.skip("no Chinese font is installed")
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # matplotlib warns of each glyph that it lacks
        presented(explanation).plot().savefig(io.BytesIO())
    own = [font for font in fonts.fontManager.ttflist if font.name == fonts.FAMILY]
    monkeypatch.setattr(fonts.fontManager, "ttflist", own)
    monkeypatch.setattr(fonts, "family_with", fonts.family_with.__wrapped__)
    with pytest.warns(Notice, match="no installed font has '力度推速高'"):
        figure_bytes(comic_strip(explanation))


def test_saving_imports_neither_pandas_nor_pyplot(tmp_path):
    fixture = Path(__file__).parents[1] / "formats" / "fixtures" / "explanation-1.json"
    code = (
        f"import sys, ces; ces.save(ces.load({str(fixture)!r}), {str(tmp_path)!r}); "
        "slow = {'pandas', 'seaborn', 'scipy.ndimage', 'scipy.optimize', 'matplotlib.pyplot'}; "
        "print(slow & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "set()\n"
    assert Image.open(tmp_path / "explanation.png").width > 800
