"""Reading parameters, structs, variables and statements from source."""

import pytest

from tui.engine.cpp.declared_types import constant_variables, members_of, variable_type
from tui.engine.cpp.heads import nearest_heads, parameters_in
from tui.engine.cpp.literals import blanked, without_comments
from tui.engine.cpp.preprocessor import preprocessed
from tui.engine.cpp.shared_arrays import declarations_of
from tui.engine.cpp.statements import assignments_up_to, subscripts, variables_up_to


@pytest.mark.parametrize(
    "literal", ['"/*"', '"//"', '"\\"/*"', "'\"'", 'R"(" /* )"', 'R"x(\n)" /*\n)x"', "1'000"]
)
def test_a_literal_starts_no_comment(literal):
    text = f'f({literal}); kept(); /* gone */ g("*/");'
    for code in without_comments(text), blanked(text):
        assert (code.index("kept"), "gone" in code) == (text.index("kept"), False)
        assert (len(code), code.count("\n")) == (len(text), text.count("\n"))


def parameters(text, line=1):
    (head,) = nearest_heads(text, "k", line)
    return parameters_in(preprocessed(text).code, head.parameter_list)


@pytest.mark.parametrize(
    ("written", "name", "kind"),
    [
        ("int n = 1 << 10", "n", "int"),
        ("bool b = 1 > 2", "b", "bool"),
        ("char c = ','", "c", "char"),
        ("Pair<int, (2 > 1)> p = {1, 2}", "p", "Pair<int, (2 > 1)>"),
        ("const float *__restrict__ /* é, */ x", "x", "const float *__restrict__"),
        ("float *RESTRICT x", "x", "float *RESTRICT"),
        ("DTYPE const *x", "x", "DTYPE const *"),
        ("const __grid_constant__ Map m", "m", "const __grid_constant__ Map"),
        ("float rows[][4]", "rows", "float *"),
        ("unsigned int", None, "unsigned int"),
        ("const float *", None, "const float *"),
    ],
)
def test_a_parameter_keeps_its_name_and_those_of_the_others(written, name, kind):
    text = f"__global__ void __launch_bounds__(32) k(int first, {written}, int last = 0) {{}}"
    first, middle, last = parameters(text)
    assert (first.name, middle.name, middle.type, last.name) == ("first", name, kind, "last")
    assert text.startswith("last", last.position)


def test_parameters_that_do_not_parse_are_unknown():
    assert parameters("KERNEL k(int a, @ b) {}") is None
    assert parameters("KERNEL k(void) {}") == []


def test_the_compilers_line_chooses_among_overloads_and_branches():
    text = (
        "void k(int a) {}\nvoid k(int b) {}\n#if A\nvoid k(int c)\n#else\nvoid k(int d)\n#endif\n{}"
    )
    assert [parameters(text, line)[0].name for line in (1, 2, 4, 6)] == ["a", "b", "c", "d"]


@pytest.mark.parametrize(
    ("text", "members"),
    [
        ("struct __align__(16) S { float a, *b[N]; };", ["float a", "float* b[N]"]),
        ("typedef struct { const unsigned int n = 1 << 2; } S;", ["unsigned int n"]),
        ("struct S { static int z; __device__ int f() { return 1; } int g(); int n; };", ["int n"]),
        ("#if 0\nstruct S { int old; };\n#endif\nstruct S; struct S { int n; };", ["int n"]),
        ("#if A\nstruct S { int a; };\n#else\nstruct S { float a; };\n#endif", []),
        ("struct S { int a;\n#if A\nint b;\n#endif\n};", []),
        ("struct S : Base { int a; };", []),
        ("struct S { int a : 3; };", []),
        ("struct S { union { int a; float b; }; };", []),
        ("struct S { int a; FIELDS @ };", []),
    ],
)
def test_a_structs_members_are_all_known_or_unknown(text, members):
    assert list(map(str, members_of("const ns::S *", text))) == members


def test_device_variables_have_their_types():
    text = """__constant__ __align__(16) float a[4], *b; static __device__ const unsigned c = 1;
    __device__ int d(int); void f() { int e; }"""
    kinds = [variable_type(name, text) for name in "abcde"]
    assert kinds == ["float", "float*", "unsigned", "", ""]
    assert [variable.name for variable in constant_variables(text)] == ["a", "b"]


def test_a_shared_array_is_the_innermost_in_a_branch_that_may_be_live():
    text = """void k() { __shared__ int t[1][1]; {
    #if A
        __shared__ float t[2][2];
        use(t);
    #elif 0
        __shared__ char t[2][2];
    #else
        __shared__ short t[2][2];
    #endif
        use(t);
    }
    use(t); }"""
    found = [[a.variable.type for a in declarations_of(text, "t", line)] for line in (4, 10, 12)]
    assert found == [["float"], ["float", "short"], ["int"]]


@pytest.mark.parametrize(
    ("line", "read", "written"),
    [
        ("a[i][j].x += p->b[c[k]];", ["a[i][j]", "p->b[c[k]]", "c[k]"], ["a[i][j]"]),
        ("} else if (a[i] == 0) {", ["a[i]"], []),
        ("((float4 *)a)[i] =", [], ["a[i]"]),
        ("*(float4 *)&a[i] = rows[j]->v;", ["rows[j]"], ["a[i]"]),
        ("beta * c[i]);", ["c[i]"], []),
        ("beta * c[i];", ["c[i]"], []),
        ("+ a[i * n +", ["a[i * n + ...]"], []),
    ],
)
def test_subscripts_are_found_in_part_of_a_statement(line, read, written):
    assert [str(found) for found in subscripts(line) if found.is_read] == read
    assert [str(found) for found in subscripts(line) if found.is_written] == written


def test_only_the_functions_own_earlier_statements_count():
    text = """void other() { int far = 1; }
    __global__ void k(double a, const double *b) {
        int i = min(threadIdx.x,
                    4);
    #if A
        i = 7;
    #else
        use(i);
    #endif
        int later = 2;
    }"""
    assert [(a.name, a.value) for a in assignments_up_to(text, 8)] == [("i", "min(threadIdx.x, 4)")]
    assert [variable.name for variable in variables_up_to(text, 8)] == ["a", "b", "i"]
