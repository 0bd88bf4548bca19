// What crosses from one C++ library to another, and threads that end inside C++ frames.
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <new>
#include <sstream>

#include "core.h"

extern "C" int call_from_c(int (*)());

namespace {
struct Private {};

struct Grouped : std::numpunct<char> {
    std::string do_grouping() const override { return "\3"; }
    char do_thousands_sep() const override { return '_'; }
};

std::string caught(const std::function<void()> &action) {
    try {
        action();
    } catch (const CoreError &error) {
        return std::string("CoreError ") + error.what();
    } catch (const std::system_error &error) {
        return error.code() == std::errc::invalid_argument ? "system_error" : "another code";
    } catch (const std::invalid_argument &) {
        return "invalid_argument";
    } catch (const std::bad_alloc &) {
        return "bad_alloc";
    } catch (const std::bad_cast &) {
        return "bad_cast";
    } catch (const std::exception &error) {
        return error.what() + (" around " + caught([&] { std::rethrow_if_nested(error); }));
    } catch (int number) {
        return std::to_string(number);
    } catch (const char *text) {
        return text;
    } catch (...) {
        return "unknown";
    }
    return "nothing";
}

void exceptions() {
    for (int what = 0; what <= int(Thrown::cast); what++) {
        std::string name = "exception " + std::to_string(what);
        SAY(name.c_str(), "%s", caught([&] { core_throw(Thrown(what)); }).c_str());
    }
    SAY("exception_ptr", "%s", caught([] { std::rethrow_exception(core_captured()); }).c_str());
    SAY("through C", "%s", caught([] { call_from_c([]() -> int { throw 8; }); }).c_str());
    try {
        struct Watcher {
            ~Watcher() { SAY("while unwinding", "%d", core_uncaught()); }
        } watcher;
        throw CoreError("again");
    } catch (...) {
        SAY("rethrown", "%s", caught(core_rethrow).c_str());
    }
    SHOW(std::uncaught_exceptions() + core_uncaught());
    std::terminate_handler ours = [] { std::_Exit(9); }, before = std::set_terminate(ours);
    SHOW(core_terminate_handler() == ours);
    std::set_terminate(before);
}

void types() {
    auto shape = core_shape();
    Shape &held = *shape;
    SHOW(typeid(held) == typeid(Square));
    SHOW(typeid(held).hash_code() == typeid(Square).hash_code());
    SHOW(!!dynamic_cast<Square *>(shape.get()));
    SHOW(!!std::dynamic_pointer_cast<Named>(shape));
    SHOW(core_private_type() == typeid(Private));
    std::any number = core_any(0), text = core_any(1);
    SHOW(!!std::any_cast<int>(&number));
    SHOW(!!std::any_cast<std::string>(&text));
    SHOW(!!std::any_cast<long>(&number));
    SHOW(!!core_function().target<std::negate<int>>());
    SHOW(core_code() == std::errc::invalid_argument);
    SHOW(core_code().category() == std::generic_category());
}

void streams() {
    std::ostringstream out, redirected;
    core_print(out << std::hex << std::boolalpha);
    SAY("stream", "%s", out.str().c_str());
    auto *buffer = std::cout.rdbuf(redirected.rdbuf());
    core_print_to_cout();
    std::cout.rdbuf(buffer);
    SAY("cout", "%s", redirected.str().c_str());
    std::locale before = std::locale::global(std::locale(std::locale::classic(), new Grouped));
    SAY("global locale", "%s", core_format(1234567).c_str());
    std::locale::global(before);
    long double parsed = 0;
    std::istringstream("0.1") >> parsed;
    SHOW(parsed == 0.1L);
    SAY("to_string", "%s %g", std::to_string(2.5L).c_str(), double(std::stold("1.5")));
}

int destroyed, handled, locals;

void ends_thread(const char *name, void (*ending)(), bool is_cancelled) {
    auto run = [](void *function) -> void * {
#ifndef _WIN32  // MinGW's gcc frees a thread's variables before it destroys them.
        static thread_local Guard local{locals};
#endif
        Guard guard{destroyed};
        try {
            core_call(reinterpret_cast<void (*)()>(function), destroyed);
        } catch (...) {
            ++handled;
            throw;
        }
        return nullptr;
    };
    pthread_t thread;
    void *result;
    destroyed = handled = locals = 0;
    pthread_create(&thread, nullptr, run, reinterpret_cast<void *>(ending));
    if (is_cancelled) pthread_cancel(thread);
    pthread_join(thread, &result);
    SAY(name, "%d destroyed, %d handled, %d", destroyed, handled, result == PTHREAD_CANCELED);
#ifndef _WIN32
    SAY((name + std::string(", its variables")).c_str(), "%d destroyed", locals);
#endif
}
}  // namespace

PROBE probe_cxx() { exceptions(), types(), streams(); }

PROBE probe_cxx_threads() {
    ends_thread("thread returns", [] {}, false);
    ends_thread("thread exits", [] { pthread_exit(nullptr); }, false);
    // It never sleeps, because qemu for POWER cannot unwind out of a signal, even in gcc's build.
    ends_thread("thread is cancelled", [] { for (;;) pthread_testcancel(), sched_yield(); }, true);
}

// A runtime has one handler, so these show which libraries share their runtime.
PROBE probe_set_handler() { std::set_new_handler(std::abort); }
PROBE probe_has_handler() { SAY("has handler", "%d", !!std::get_new_handler()); }
