"""Labels, as class folders and tables give them. Start at `dataset.labelled_photos`.

A source only reports what it says of each photo; `precedence` decides between them.

    folders      class folders
    table        a table: `sheet` (its cells), `header`, `locate` (its photos),
                 `by_content` (its photos again), `columns`, `cells` and `answers` (its labels)
    audit        a random sample's table, for a survey: its `draw` and its `population`
    precedence   the label that a photo ends with
    names        which spellings are one class; `vocabulary` knows what their words mean
    describe     the result, for the user to check
    unseen       those that a model was not trained on
"""
