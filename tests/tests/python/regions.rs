//! `kp.region` in Python's kinds of control flow.

use kp_tests::{Output, Tool};

use crate::{STACK, assert_calls, driver, python};

/// The program's own assertions hold with a tool and without.
fn run(code: &str) -> Output {
    driver(Tool::none(), code).run(python());
    driver(Tool::new(STACK), code).run(python())
}

#[test]
fn a_decorated_function_keeps_its_name_result_and_exception() {
    let output = run(r#"
@kp.region
def fall(depth):
    "doc"
    return fall(depth - 1) if depth else 1 // depth
class Mesh:
    @kp.region("made")
    @classmethod
    def make(cls, size=0):
        return cls, size
    @kp.region
    def refine(self):
        return self
try:
    fall(1)
except ZeroDivisionError:
    mesh = Mesh()
assert (fall.__name__, fall.__doc__, mesh.make(size=2), mesh.refine()) == ("fall", "doc", (Mesh, 2), mesh)
"#);
    let expected = [
        ("fall[region]", 1),
        ("fall[region]/fall[region]", 1),
        ("made[region]", 1),
        ("Mesh.refine[region]", 1),
    ];
    assert_calls(&output.recorded(STACK), &expected);
}

#[test]
fn generators_and_coroutines_are_in_their_region_only_while_they_run() {
    let output = run(r#"
import asyncio, inspect
@kp.region
def echo():
    try:
        yield (yield 1)
    except KeyError:
        return "caught"
@kp.region
async def task(number):
    await asyncio.sleep(0)
    return number
async def main():
    slow = asyncio.ensure_future(kp.region("slow")(asyncio.sleep)(60))
    assert await asyncio.gather(task(1), task(2)) == [1, 2]
    slow.cancel()
    await asyncio.wait([slow])
    assert slow.cancelled()
steps = echo()
assert next(steps) == 1
with kp.region("between"): pass
assert steps.send(2) == 2
try:
    steps.throw(KeyError())
except StopIteration as end:
    result = end.value
assert result == "caught" and inspect.isgeneratorfunction(echo) and inspect.iscoroutinefunction(task)
asyncio.run(main())
"#);
    output.assert_no_message();
    let expected =
        [("echo[region]", 3), ("between[region]", 1), ("task[region]", 4), ("slow[region]", 2)];
    assert_calls(&output.recorded(STACK), &expected);
}

#[test]
fn a_region_that_outlives_the_one_around_it_ends_with_that_and_spoils_no_other() {
    let output = run(r#"
def lines():
    with kp.region("file"):
        yield
for _ in range(2):
    with kp.region("first"):
        steps = lines()
        next(steps)
    with kp.region("second"):
        steps.close()
        with kp.region("inner"): pass
"#);
    output.assert_one_message(&["'first' ended around 'file'"]);
    let expected = [
        ("first[region]", 2),
        ("first[region]/file[region]", 2),
        ("second[region]", 2),
        ("second[region]/inner[region]", 2),
    ];
    assert_calls(&output.recorded(STACK), &expected);
}

#[test]
fn threads_that_share_a_region_each_have_their_own_nesting() {
    let output = run(r#"
import threading
barrier = threading.Barrier(4)
@kp.region
def work():
    barrier.wait()
    with kp.region("inner"):
        barrier.wait()
threads = [threading.Thread(target=work) for _ in range(4)]
for thread in threads: thread.start()
for thread in threads: thread.join()
with kp.region("after"): pass
"#);
    output.assert_no_message();
    let expected = [("work[region]", 4), ("work[region]/inner[region]", 4), ("after[region]", 1)];
    assert_calls(&output.recorded(STACK), &expected);
}

#[test]
fn any_name_is_a_label() {
    let output =
        run("for name in ['größe', 'a\\0b', '\\udc80', 12]:\n  with kp.region(name): pass");
    let expected = ["größe[region]", r"a\0b[region]", r"\udc80[region]", "12[region]"];
    assert_calls(&output.recorded(STACK), &expected.map(|path| (path, 1)));
}
