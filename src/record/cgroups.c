#include "record/cgroups.h"

#include <fts.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>

struct found_cgroup {
    uint64_t key; /* its id, which is its directory's inode */
    char *path;   /* NULL once it is reported */
};

/* The perf_event controller is in the unified hierarchy, unless one of version 1 has it. */
static char *find_hierarchy(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return NULL;
    char *found = NULL;
    for (const struct mntent *mount; (mount = getmntent(mounts));) {
        if ((!found && strcmp(mount->mnt_type, "cgroup2") == 0) ||
            (strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, "perf_event"))) {
            free(found);
            found = string_copy(mount->mnt_dir);
        }
    }
    endmntent(mounts);
    return found;
}

struct cgroups cgroups_read(bool is_wanted)
{
    struct cgroups cgroups = {TABLE_OF(struct found_cgroup)};
    OWNED_MEMORY char *root = is_wanted ? find_hierarchy() : NULL;
    FTS *walk =
        root ? fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL) : NULL;
    if (!walk)
        return cgroups;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_D)
            continue;
        uint64_t id = entry->fts_statp->st_ino;
        struct found_cgroup *group = table_insert(&cgroups.unreported, &id, NULL);
        if (!group->path)
            group->path = string_copy(entry->fts_level ? entry->fts_path + strlen(root) : "/");
    }
    fts_close(walk);
    return cgroups;
}

void cgroups_clear(struct cgroups *cgroups)
{
    TABLE_FOR(struct found_cgroup, group, &cgroups->unreported)
        free(group->path);
    table_clear(&cgroups->unreported);
}

struct error *cgroups_synthesize_before(struct cgroups *cgroups, const struct record *record,
                                        struct record_sink sink)
{
    uint64_t id = record->kind == RECORD_SAMPLE ? record->sample.cgroup : 0;
    struct found_cgroup *group = id ? table_find(&cgroups->unreported, &id) : NULL;
    if (!group || !group->path)
        return NULL;
    OWNED_MEMORY char *path = TAKE(group->path);
    return sink.accept(sink.context, &(struct record){RECORD_CGROUP, record->time, record->pid,
                                                      record->tid, .cgroup = {id, path}});
}
