"""What memprof's own help lists, so that a new command or field is tested without being named."""

import re


def section(text, heading):
    return re.search(rf"^{heading}:\n((?:  .*\n)+)", text, re.M)[1].splitlines()


def first_words(text, heading):
    return [line.split()[0].rstrip(",") for line in section(text, heading)]


def commands(memprof):
    return first_words(memprof.run("--help").stdout, "Commands")


def fields(memprof):
    return first_words(memprof.run("report", "--help").stdout, "Fields")


def long_options(memprof, command):
    return re.findall(r"^(?:  -., | {6})(--[-a-z]+)", memprof.run(command, "--help").stdout, re.M)
