#include "present/sharing/sharing_words.h"

#include "present/readable.h"

const char *contended_line_finding(const struct contended_line *line)
{
    if (line->evidence != EVIDENCE_TIMING)
        return line->verdict == FALSE_SHARING ? "false sharing" : "true sharing";
    return line->verdict == FALSE_SHARING ? "suspected false sharing" : "suspected true sharing";
}

const char *contended_access_op(const struct contended_access *access)
{
    return access->by->is_written_back ? "load+store" : access_op_name(access->by->op);
}

const char *contended_access_note(const struct contended_access *access)
{
    if (access->role == ROLE_VICTIM)
        return access->by->is_inferred ? "victim, inferred" : "victim";
    if (access->role == ROLE_SHARED_BYTES)
        return access->by->is_inferred ? "shared, inferred" : "shared";
    return access->by->is_inferred ? "inferred" : NULL;
}

void contended_line_write_advice(struct output *out, const struct contended_line *line,
                                 unsigned line_bytes)
{
    if (line->verdict == TRUE_SHARING)
        output_line(
            out, STYLE_PLAIN,
            "# The threads use the same bytes, so padding will not help. Write less often, or "
            "keep a copy for each thread.");
    else if (line->has_victim)
        output_line(
            out, STYLE_PLAIN,
            "# A victim only reads, but loses the line at each write. Move it %u bytes away from "
            "what is written.",
            line_bytes);
    else
        output_line(
            out, STYLE_PLAIN,
            "# The threads use different bytes. Give each thread's data a line of its own, as with "
            "alignas(%u).",
            line_bytes);
}

static const char *reason_for_no_lines(const struct sharing *sharing,
                                       const struct overview *overview)
{
    if (overview->is_filtered)
        return " among the samples kept; the filters must keep both threads, and the writes";
    return sharing->has_several_threads ? "" : ": fewer than two threads have sampled addresses";
}

static void explain_evidence(struct output *out, const struct sharing *sharing, size_t count)
{
    bool is_suspected = false, is_watched = false;
    for (size_t i = 0; i < count; i++) {
        is_suspected |= sharing->lines.items[i].evidence == EVIDENCE_TIMING;
        is_watched |= sharing->lines.items[i].watched_writes > 0;
    }
    if (is_watched)
        output_line(out, STYLE_PLAIN,
                    "# Watched: writes that a watchpoint saw between two accesses by a thread on "
                    "another CPU.");
    if (is_suspected)
        output_line(out, STYLE_PLAIN,
                    "# Suspected: threads on different CPUs used the line at once, and at least "
                    "one wrote to it.");
}

void sharing_write_remarks(struct output *out, const struct sharing *sharing,
                           const struct overview *overview, size_t count)
{
    if (sharing->stray_hitm)
        output_line(out, STYLE_PLAIN,
                    "# Not listed: %s HitM on lines with one sampled thread or a single handover.",
                    phrase_count(sharing->stray_hitm).text);
    if (sharing->stray_peer)
        output_line(out, STYLE_PLAIN,
                    "# Not listed: %s Peer on lines with no sampled write, one sampled thread or a "
                    "single handover.",
                    phrase_count(sharing->stray_peer).text);
    if (count)
        explain_evidence(out, sharing, count);
    else
        output_line(out, STYLE_GOOD, "# No contended cache lines%s.",
                    reason_for_no_lines(sharing, overview));
}
