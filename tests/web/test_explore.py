import json

import numpy as np
import pyarrow as pa
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from skyglean.webapp.datasets import similar
from skyglean.webapp.explore import maps
from tests.samples import write_features
from tests.web.driving import answers_of, configure, deal, label, run_import, work


def listed(client, hunt, **query):
    page = client.get(reverse("table", args=[hunt.pk]), query)
    return [tile.id for tile in page.context["tiles"]]


def queued(hunt):
    work()
    hunt.refresh_from_db()
    return sorted(offer.row for offer in deal(hunt, "tab", keep=[], want=99).offers)


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ({"where": "DRB >= 0.9 AND ra_deg < 10.2"}, [9, 19]),
        ({"where": "label >= 3"}, [2, 7]),
        ({"where": "status = archived"}, [4]),
        ({"where": "label != none", "sort": "-label"}, [7, 2, 4]),
        ({"id": "C2", "where": "drb < 0.15"}, [20, 21]),
        ({"ra": 10.05, "dec": -5.5, "radius": 40}, [4, 5, 6]),
    ],
)
def test_filters(client, hunt, query, rows):
    label(hunt, {2: 3, 4: 0, 7: 5})
    assert listed(client, hunt, **query) == [f"c{row}" for row in rows]


def test_sorted_pages_neither_repeat_nor_skip_among_ties(client, tmp_path):
    hunt = run_import(write_features(tmp_path / "f.csv", map(str, range(1300)))).hunts.get()
    seen = [name for page in (1, 2, 3) for name in listed(client, hunt, sort="-drb", page=page)]
    assert seen == [str(row) for row in [*range(9, 1300, 10), *range(8, 500, 10)]]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"where": "mass > 1"}, "no column mass"),
        ({"sort": "x"}, "no column x"),
        ({"like": "z"}, "id z"),
        ({"map": "sky", "lasso": "1,2,3"}, "lasso"),
    ],
)
def test_unclear_query_names_the_cause(client, hunt, query, cause):
    assert cause in str(client.get(reverse("table", args=[hunt.pk]), query).context["problem"])


def test_more_like_several_puts_each_ones_neighbours_first(client, tmp_path):
    (tmp_path / "f.csv").write_text("id,x\na,0\nb,1\nc,50\nd,98\ne,100\n")
    hunt = run_import(tmp_path / "f.csv").hunts.get()
    assert listed(client, hunt, like=["a", "e"]) == list("aebdc")


def test_filter_restricts_the_queue_until_it_is_lifted(client, hunt):
    address = reverse("restrict-queue", args=[hunt.pk])
    client.post(f"{address}?where=drb>0.85")
    assert queued(hunt) == [9, 19, 29]
    client.post(address)
    assert len(queued(hunt)) == 30


def test_bulk_labels_spare_earlier_answers_and_undo_as_one(client, hunt):
    label(hunt, {9: 5})
    address = reverse("label-in-bulk", args=[hunt.pk]) + "?where=drb>0.85"
    assert "Look again" in client.post(address, {"answer": "0", "count": 2}, follow=True).text
    page = client.post(address, {"answer": "0", "count": 3}, follow=True)
    assert answers_of(hunt) == {9: "5", 19: "0", 29: "0"}
    client.post(address, {"undo": page.context["undoable"]})
    client.post(address, {"answer": "4", "like": ["c19"]})
    assert answers_of(hunt) == {9: "5", 19: "4"}


def test_lasso_on_the_sky_chooses_what_it_encloses(client, hunt):
    points = np.frombuffer(
        client.get(reverse("map-points", args=[hunt.pk]), {"map": "sky"}).content, "<f4"
    )
    x = points[::2]
    assert (np.diff(x) < 0).all()  # East is to the left.
    left, right = x[5] - 1e-3, x[3] + 1e-3
    lasso = f"{left},-1,{right},-1,{right},1,{left},1"
    assert listed(client, hunt, map="sky", lasso=lasso) == ["c3", "c4", "c5"]


def test_later_batch_lands_by_its_neighbours_and_moves_nothing(client, hunt, tmp_path):
    def laid_out():
        assert "job" in client.get(reverse("map", args=[hunt.pk])).context
        work()
        return maps.map_points(type(hunt.dataset).objects.get(), "features")

    before = laid_out()
    run_import(write_features(tmp_path / "twins.csv", [f"twin{number}" for number in range(5)]))
    after = laid_out()
    np.testing.assert_array_equal(after[:30], before)
    np.testing.assert_allclose(after[30:], before[:5], atol=1e-3)


def test_shades_follow_a_columns_order_or_its_classes(client, hunt):
    label(hunt, {1: 5})

    def shades(column):
        response = client.get(reverse("map-shades", args=[hunt.pk]), {"colour": column})
        return list(response.content), json.loads(response["Legend"])

    by_number, legend = shades("ra_deg")
    assert (by_number == sorted(by_number), legend["ticks"][0]) == (True, "10")
    assert shades("label") == ([0, 1, *[0] * 28], {"classes": ["5"], "ticks": []})


def test_known_objects_are_matched_shown_and_can_be_left_out(client, hunt, tmp_path):
    file = SimpleUploadedFile("known.csv", b"name,RA,Dec\nNGC 1,10.0302,-5.5\nfar,200,0\n")
    form = {"file": file, "radius_arcsec": 2}
    assert (
        "1 of 30"
        in client.post(reverse("crossmatch", args=[hunt.dataset_id]), form, follow=True).text
    )
    assert (
        "0.7″ from the known object <b>NGC 1"
        in client.get(reverse("similar", args=[hunt.pk, 3])).text
    )
    run_import(write_features(tmp_path / "next.csv", "abcd"))
    assert listed(client, hunt, where="known != none") == ["c3", "d"]


@pytest.mark.parametrize("repeats", ["name", "position"])
def test_source_seen_three_times_is_vetted_once_at_its_best(client, tmp_path, repeats):
    rows = [
        "a,X,10,5,6",
        "b,X,10.0001,5,30",
        "c,X,10.0002,5,9",
        "d,Y,11,5,7",
        "e,,12,5,7",
        "f,,13,5,7",
    ]
    (tmp_path / "f.csv").write_text("\n".join(["id,objectId,ra,dec,snr", *rows]))
    hunt = run_import(tmp_path / "f.csv").hunts.get()
    configure(hunt, repeats=repeats)
    assert queued(hunt) == [1, 3, 4, 5]
    label(hunt, {1: 5})
    assert queued(hunt) == [3, 4, 5]
    assert len(client.get(reverse("similar", args=[hunt.pk, 1])).context["repeats"]) == 2
    configure(hunt, repeats="apart")
    assert queued(hunt) == [0, 2, 3, 4, 5]


def test_restriction_takes_effect_at_once_and_outlives_its_column(client, tmp_path):
    hunt = run_import(write_features(tmp_path / "f.csv", "abcd"), reject_if="drb = 0").hunts.get()
    client.post(reverse("restrict-queue", args=[hunt.pk]) + "?where=cut_by=none and drb<0.15")
    hunt.refresh_from_db()
    assert not deal(hunt, "tab", keep=[], want=9).offers
    assert queued(hunt) == [1]
    client.post(reverse("undo-cut", args=[hunt.pk, hunt.dataset.cuts.get().pk]))
    assert queued(hunt) == [0, 1]


@pytest.mark.parametrize("scale", [1e-15, 1, 1e20])
def test_shades_follow_percentiles_at_any_scale_and_offset(scale):
    values = scale * (60_000 + np.random.default_rng(0).lognormal(size=2000))
    shades = maps.shading(pa.array([*values, None])).shades
    assert shades[-1] == 0
    assert np.abs(shades[:-1] - 1 - 254 * values.argsort().argsort() / 1999).max() <= 2


def test_pages_of_likeness_neither_repeat_nor_miss_a_row_beyond_the_shortlist(hunt, monkeypatch):
    dataset, rows = hunt.dataset, np.arange(0, 30, 2)
    exact = similar.by_likeness(dataset, rows, ["c3"]).tolist()
    assert similar.most_similar(dataset, 3, 1)
    monkeypatch.setattr(similar, "EXACT_ROWS", 0)
    monkeypatch.setattr(similar, "SHORTLIST", 8)
    for limit in (2, 10, None):
        assert similar.by_likeness(dataset, rows, ["c3"], limit).tolist() == exact[:limit]
