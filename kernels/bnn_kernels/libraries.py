"""The entry points that `machine.library.call` can run, as library: {entry point: its module}.

A library is compiled as a whole, and a command waits only for those that it calls. An entry point is a plain function
that returns a float, with every argument annotated as an int, a float, a `Struct` or one of its kinds of array.
"""

LIBRARIES = {
    "network": {
        "advance": "iteration",
        "bent_moments": "mixture",
        "choose_steps": "queries",
        "differentiate": "queries",
        "evaluate": "queries",
        "generate": "queries",
        "mixture_distribution": "mixture",
        "travel": "trajectories",
    },
    "few-case": {
        "travel_few": "trajectories",
    },
    "automatic": {
        "advance_automatically": "automatic.sweep",
        "anneal_runs": "automatic.annealing",
        "approach": "automatic.adam",
        "travel_collapsed": "automatic.collapsed",
        "travel_stretched": "automatic.stretched",
    },
    "further": {
        "advance_further": "further.iteration",
    },
    "rejection": {
        "try_prior_draws": "rejection",
    },
    "growth": {
        "describe_steps": "growth.paths",
        "draw_paths": "growth.paths",
        "sweep_growth": "growth.sweep",
    },
    "descent": {
        "descend": "descent",
        "take_pass": "descent",
    },
}
