// Preloaded into the programs of a cross build. When one of them starts a program for another
// system, such as a generator that make has just built, this starts $BUILDTOOL_RUNNER with it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

static const char *runner_for(const char *path) {
    Elf64_Ehdr header = {0};
    // A bare name is searched for on PATH, where only this machine's programs are.
    int file = strchr(path, '/') ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0) return 0;
    int is_whole = read(file, &header, sizeof header) == sizeof header;
    close(file);
    int is_windows = !memcmp(header.e_ident, "MZ", 2);
    int is_elf = !memcmp(header.e_ident, ELFMAG, SELFMAG);
    int is_foreign = is_windows || (is_elf && header.e_machine != __ehdr_start.e_machine);
    return is_whole && is_foreign ? getenv("BUILDTOOL_RUNNER") : 0;
}

// Replaces `path` and `arguments`. The new list is on the stack, because a child of vfork may call.
#define REDIRECT                                                                    \
    const char *runner = runner_for(path);                                          \
    size_t count = 0;                                                               \
    while (runner && arguments[count]) count++;                                     \
    char *longer[count + 3];                                                        \
    if (runner) {                                                                   \
        longer[0] = (char *)runner, longer[1] = (char *)path, longer[2] = 0;        \
        for (size_t i = 1; i <= count; i++) longer[i + 1] = arguments[i];           \
        path = runner, arguments = longer;                                          \
    }
#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

#define EXEC(name)                                        \
    int name(const char *path, char *const arguments[]) { \
        REDIRECT return NEXT(name)(path, arguments);      \
    }
#define SPAWN(name)                                                                             \
    int name(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,         \
             const posix_spawnattr_t *settings, char *const arguments[], char *const names[]) { \
        REDIRECT return NEXT(name)(child, path, actions, settings, arguments, names);           \
    }

EXEC(execv)
EXEC(execvp)
SPAWN(posix_spawn)
SPAWN(posix_spawnp)

int execve(const char *path, char *const arguments[], char *const names[]) {
    REDIRECT return NEXT(execve)(path, arguments, names);
}
