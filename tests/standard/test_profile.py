from dataclasses import replace

import ilb


def test_a_long_name_leaves_the_curves_their_room():
    board = ilb.score(suite="standard_inverse")
    name = "regularised_weighted_least_squares_with_late_pulls_v2"
    own = replace(board.entrants[0], method=name, source="folder", seed=1)
    figure = replace(board, entrants=[own, *board.entrants[-2:]]).figure()
    figure.draw_without_rendering()
    [axes] = figure.axes
    assert axes.get_position().width > 0.5
    assert any(name in text.get_text().replace("\n", "") for text in axes.get_legend().get_texts())
