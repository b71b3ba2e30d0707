"""Every number that decides what `auto` answers, with its unit and what it rests on.

A *gain* is a difference in log posterior over the choices that were read. A *level* is the share of sound
logs that a test fails by chance. "Measured" means on the sound logs of the `learners` and `contextual`
studies, and on the kinds that the `misfit` study was developed on.
"""

# Is there anything to fit?

# Rounds. Fewer in all leave no answer, and fewer per feature make a vague answer a mere ranking.
LEAST_ROUNDS = 20
# The level of each test of uniform choice.
UNIFORM_LEVEL = 1e-3
# χ² per round. Real "uniform" logs, such as Open Bandit's, are up to this uneven.
UNEVENNESS = 0.01
# The level at which a log too short for any learner shows a preference.
SHORT_LEVEL = 0.01
# Features. The filter reads 30 choices for each, so a pass takes time as their cube: a search takes minutes
# at these limits, for one run on fixed arms and for other logs.
MAX_TESTED, MAX_FEATURES = 32, 40
# A ratio of columns' sizes. Below it, they are first taken to be in the learner's own units.
COMPARABLE = 30.0

# Does a specialist recognise the log?

# The share of the log that it must explain, by its own measure: more than it leaves.
LEAST_EXPLAINED = 0.5
# The same for a linear index that foretells no switch. Measured: above 0.85 under LinUCB, and mostly below
# 0.7 under a UCB that ignores the features.
INDEX_EXPLAINED = 0.7
# A z-score, above which a choice depends on the one before, and what is added to it for each repeat of an
# arm. Measured: a randomised learner whose favourite wanders shows about that much.
DEPENDENT, DEPENDENT_PER_REPEAT = 4.0, 0.012
# An index foretells a switch if it gives it this chance, and this many times a uniform guess among the
# pulled arms. Measured: under 0.1 on short logs of Thompson sampling, and 0.6 on LinUCB's.
FORETOLD, FORETOLD_OVER_UNIFORM = 0.15, 10.0
# The level at which trying each arm once, in the first rounds, is deliberate.
SWEEP_LEVEL = 0.05
# The level at which even counts show that the arms take turns.
TURNS_LEVEL = 1e-3
# UCB's implied gaps wander without a trend. One is too large at this share of their steps and this t-score.
TREND, TREND_ERRORS = 0.8, 3.0
# A ratio of losses. A probit link within it of the best link is taken for Thompson sampling.
PROBIT_BEHIND = 1.5

# Which model does the filter keep?

# The gain that a further setting must make: e⁴ to 1, which chance gives once in 200.
MIN_GAIN = 4.0
# The gain that another prior must make. Leaving out a column of merely small weight gains up to MIN_GAIN.
PRIOR_GAIN = 2 * MIN_GAIN
# A ratio of ridges. The quick test tries one this many times the usual: the largest in the studies.
LARGE_RIDGE = 100.0
# A ratio of ridges. A column with this many times another's is hardly learnt, and may be unused.
IDLE = 20.0
# Shares of log loss. After a first fit, a kind of learner this far behind the leader is given up. So is the
# whole search, this far behind popularity: measured, no habit makes up more. An index gains most from them.
FAMILY_BEHIND, FAR_BEHIND, INDEX_BEHIND = 0.1, 0.1, 0.25
# A softmax whose errors are below this share of the scores' spread is greedy.
GREEDY_JITTER = 0.1
# The gain for which a rival model's weight falls by e. It would be 1 if one of the models were exactly right.
TEMPER = 4.0

# Do the checks pass?

# A share of the scores' spread. A misfit matters once it moves them this much: a correlation of 0.97.
MIN_EFFECT = 0.25
# The gain of a moving θ, above any measured. On fixed arms the same rivals meet again and again, so the
# errors of the filter's approximation add up, and more so if it reads only a sample of the log.
MOVEMENT, FIXED_MOVEMENT, SUBSAMPLED_MOVEMENT = 10.0, 20.0, 100.0
# The gain of a learner over a standing preference, and of popularity over a learner, above any measured.
# A learner that no specialist bears out must beat popularity by as much.
LEARNING, BEHIND_POPULARITY = 20.0, 30.0
# The shares of the way through at which a rotated session begins: far from both its ends.
SESSION_ROTATIONS = (0.3, 0.4, 0.5, 0.6, 0.7)
# The level of the arrow of time, the other test of learning.
LEARNING_LEVEL = 0.01
# Standard errors by which the rest of a log must differ from what its beginning foretells.
HOLDOUT_ERRORS = 3.0
# The share of popularity's log loss that an index loses by reading a sample, or by starting mid-way: after
# this many rounds that the log lacks.
INDEX_ALLOWANCE, MID_WAY = 0.15, 50.0
# A ratio of ridges: a learner of curves holds them this much more firmly near zero than it does slopes.
CURVE_RIDGE = 3.0
# The share of the log loss that a curve can gain from the filter's own errors. Measured: up to 0.007, under
# Thompson sampling among many nearly equal arms.
APPROXIMATION_ERROR = 0.01
# Pulls of arms other than the favourite. With fewer, a line must beat a curve, and not only match it.
LEAST_OTHERS = 2 * LEAST_ROUNDS
# The levels of the tests of signal and of residuals.
SIGNAL_LEVEL, RESIDUAL_LEVEL = 1e-3, 1e-5

# Does the filter confirm the specialist?

# How far θ moves as choices come in, over how far the filter expects. Beyond this, it lacks a habit.
MAX_OVERDISPERSION = 2.0
# χ² per degree of freedom between two fits. They share the learner's own error, so sound ones differ by less
# than independent ones would, and by far less if both follow every step of an index.
AGREEMENT, INDEX_AGREEMENT = 1.0, 0.25
# Reading only a sample multiplies the limits on overdispersion and on another prior's gain by this.
SUBSAMPLED_SLACK = 2.0
# It multiplies the limit on that χ² by this. Measured: up to 11, from the rivals that the sample leaves out.
SUBSAMPLED_AGREEMENT = 20.0
# The weight of the fit that does not answer, in the intervals of the one that does: even odds.
OTHER_WEIGHT = 0.5

# Is there a scale?

# Standard errors by which it must be above zero.
SCALE_ERRORS = 2.0
