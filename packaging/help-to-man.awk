# Turns argp's help, printed with no line wrapped, into a man page.
# Variables: name, summary, version, and see_also, a list of pages with spaces between them.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/`/, "\\(ga", text)
    return "\\&" text
}

function trimmed(text) {
    sub(/^ +/, "", text)
    sub(/:$/, "", text)
    return text
}

function begin_section(title) {
    if (title != section)
        print ".SH " title
    section = title
}

# Two or more spaces part a term from its meaning.
function print_term(line,    gap) {
    line = trimmed(line) "  "
    gap = index(line, "  ")
    print ".TP\n\\fB" escaped(substr(line, 1, gap - 1)) "\\fR"
    line = trimmed(substr(line, gap))
    if (line != "")
        print escaped(line)
}

BEGIN {
    print ".TH " toupper(name) " 1 \"\" \"" version "\" \"memprof manual\"\n.nh\n.ad l"
    begin_section("NAME")
    print name " \\- " tolower(substr(summary, 1, 1)) substr(summary, 2)
}

/^$/ { next }

sub(/^(Usage:|  or: ) /, "") {
    begin_section("SYNOPSIS")
    print escaped($0) "\n.br"
    next
}

/^[A-Z][a-z ]*:$/ {
    begin_section(toupper(trimmed($0)))
    next
}

/^[^ ]/ {
    begin_section(section ~ /^(SYNOPSIS|DESCRIPTION)$/ ? "DESCRIPTION" : "NOTES")
    print ".PP\n" escaped($0)
    next
}

section == "EXAMPLES" {
    print ".EX\n" escaped(trimmed($0)) "\n.EE"
    next
}

/^ [^ ]/ {
    begin_section("OPTIONS")
    print ".SS " escaped(trimmed($0))
    next
}

/^(  |      )-/ {
    begin_section("OPTIONS")
    print_term($0)
    next
}

/^  [^ ]/ {
    print_term($0)
    next
}

# The meaning of an option that is too long to share a line with it.
{ print escaped(trimmed($0)) }

END {
    begin_section("SEE ALSO")
    count = split(see_also, pages, " ")
    for (i = 1; i <= count; i++)
        print ".BR " pages[i] " (1)" (i < count ? "," : "")
}
