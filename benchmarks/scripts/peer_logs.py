"""Counts the cases that got better, with Inspect's API. Summaries are quicker, but hold no outputs."""

import sys

from inspect_ai.log import read_eval_log, read_eval_log_sample_summaries


def passed(path):
    samples = read_eval_log(path).samples if sys.argv[1] == "whole" else read_eval_log_sample_summaries(path)
    return {sample.id for sample in samples if sample.scores["final_number"].value == "C"}


print(len(passed("candidate.eval") - passed("baseline.eval")))
