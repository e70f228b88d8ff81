import json
import string
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pleach.errors import PleachError
from pleach.graph.compiler.compile import compile_graph
from pleach.graph.diagnostics import InvalidGraph, Source
from pleach.graph.schema.nodes import ShellNode
from pleach.graph.shell.template import CommandTemplate

AWKWARD = "a  b * '\"$(echo x)`echo y` \\n %s ; ) }"
SUBSCRIPT = "a[$(echo 1)]"


def written(command, **more):
    """`@V` is short for the reference."""
    fields = json.dumps({"command": command, **more}).replace("@V", "<state.v>")
    return {"id": "a", "type": "shell", **json.loads(fields)}


def run(command, value, shell="bash", **more):
    node = ShellNode(**written(command, **more))
    filled = CommandTemplate(node, {"state": {"v": value}}, lambda _: None).filled()
    argv = [shell, "-c", filled.command] if isinstance(command, str) else filled.command
    env = {"PATH": "/usr/bin:/bin", **filled.env}
    done = subprocess.run(argv, env=env, input=filled.stdin or b"", capture_output=True)
    assert not done.stderr, (filled.command, done.stderr)
    return done.stdout.decode()


def compiled(command, type="str", **more):
    return compile_graph(
        Source({"state": {"v": {"type": type}}, "nodes": [written(command, **more)]})
    )


PORTABLE = [
    "printf %s [@V]",
    'printf %s "[@V]"',
    "printf %s '[@V]'",
    'printf "[@V]"',
    'printf %s "$(printf %s [@V])"',
    'printf %s "$(case x in x) printf %s [@V];; esac)"',
    'printf %s "$( (case x in (y|z) ;; x) :;; esac); printf %s [@V])"',
    'printf %s "$(: # ) "\nprintf %s [@V])"',
    "# it's a comment on @V\nprintf %s \"'\" >/dev/null; printf %s [@V]",
    'printf %s "`printf %s [@V]`"',
    'printf %s "${unset:-[@V]}"',
    'printf %s ${unset:-"[@V]"}',
    """x='[@V]z'; printf %s "[@V]${x#'[@V]'z}" """,
    "head -c -1 <<END\n[@V]\nEND\n",
    "head -c -1 <<-END; : it\\'s\n\t$(printf %s [@V])\n\tEND\n",
    "head -c -1 3<<'A' <<B\n\"\nA\n[@V]\nB\n",
    ": $((1 << 2))\n: <<'END'\nit's\nEND\nprintf %s [@V]",
    'f() { printf %s "$1"; }; f [@V]',
    'eval "printf %s [@V]"',
    "eval printf %s [@V]",
    """eval "eval 'printf %s [@V]'" """,
    "x=[@V]; eval 'printf %s \"$x\"'",
    "trap 'printf %s [@V]' EXIT",
    "sh -c 'printf %s [@V] # @V'",
    "sh -c printf\\ %s\\ [@V]",
    """env A=b timeout 60 /bin/sh -ec "printf %s '[@V]'" """,
    """printf %s "`sh -c 'printf %s [@V]'`" """,
    "sh -c 'printf %s \"$1\"' sh [@V]",
    "sh <<END\nprintf %s [@V]\nEND",
    'sh -s -- x <<END\nprintf %s "[@V]"\nEND',
    "SHELL=sh; \"$SHELL\" -c 'printf %s [@V]'",
    "retry() { \"$@\"; }; retry sh -c 'printf %s [@V]'",
    'say() { printf %s "$1"; }; add() { : $(($1 + 1)); }; add 1; say [@V]',
    ": $(($(echo @V | wc -l) + $(echo @V | grep -c x))); printf %s [@V]",
    "printf x | sed 's/[^/]/[@V]/'",
    r"find . -prune -exec sh -c : \; -exec sh -c 'printf %s [@V]' \;",
    "printf x | sed -E -e ':a;s|y|z|;ta' -e 's|x|[@V]|g'",
    "sh <<'END'\nprintf %s '[@V]'\nEND",
    "printf '%.0s%b' @V [@V]",
    "awk -v v=[@V] 'BEGIN { printf \"%s\", v }'",
    "echo | awk '{ printf \"%s\", v }' v=[@V]",
]
IN_BASH = [
    r": $'it\'s'; printf %s $'[@V]'",
    "bash <<< 'printf %s [@V]'",
    'a=(x [@V]); printf %s "${a[1]}"',
    'declare -A m; m[k@V]=[@V]; printf %s "${m[k@V]}"',
    'a=([@V]); for i in "${!a[@]}"; do printf %s "${a[i]}"; done',
    'declare -A m=([k@V]=1); for k in "${!m[@]}"; do printf %s "[${k#k}]"; done',
    "[[ a@V == a@V && ( a@V =~ a@V ) ]] && cat <(printf %s [@V])",
    ["bash", "-Ec", "-o", "pipefail", "--", "printf %s [@V] # @V"],
    ["printf", "[@V]"],
    'env echo -ne "[@V]"',
    ["perl", "-e", "print $ARGV[0]", "[@V]"],
]


@pytest.mark.parametrize(
    ("shell", "script"),
    [*(("sh", each) for each in PORTABLE), *(("bash", each) for each in PORTABLE + IN_BASH)],
)
@settings(max_examples=5)
@given(st.text("'\"$`()\\;*\n <>.a%-", max_size=12))
@example(AWKWARD)
@example("\necho x")
def test_a_value_arrives_whole_whatever_surrounds_it(shell, script, value):
    compiled(script)
    assert run(script, value, shell) == f"[{value}]"


def test_a_dollar_or_a_backslash_before_a_value_stays_text():
    assert run(r'printf %s "$@V C:\@V \$@V"', "5") == r"$5 C:\5 $5"


def test_a_value_is_never_an_option_of_printf():
    assert run("printf @V x", "-vx") == "-vx"


@pytest.mark.parametrize(
    "script",
    [
        "echo $((@V + 1))",
        'echo "$(( (@V) + 1 ))"',
        "echo $[@V + 1]",
        "((n = @V + 1)); echo $n",
        "for ((n = 0; n <= @V; n++)); do :; done; echo $n",
        "cat <<END\n$((@V + 1))\nEND",
        "[[ @V -gt 1 ]] && echo 3",
        '[[ a && 1 -lt "@V" ]] && echo 3',
        'let "n = @V + 1"; echo $n',
        "a=(1 2 3); echo ${a[@V]}",
        "a[@V]=3; echo ${a[2]}",
        "a[0 + @V]=3; echo ${a[2]}",
        "a=([@V]=3); echo ${a[2]}",
        "x=123; echo ${x:@V}",
        "x=@V; echo $((x + 1))",
        "x=@V; y=${x:-0}; a=(1 2 3); echo ${a[y]}",
        "declare -i n; n=@V+1; echo $n",
        "f() { local n=$1; echo $((n + 1)); }; f @V",
        "for n in @V; do echo $((n + 1)); done",
        "eval 'echo $((@V + 1))'",
        "bash -c 'echo $(($1 + 1))' bash @V",
    ],
)
def test_arithmetic_takes_only_numbers(script):
    assert run(script, "2\n") == "3\n"
    for value in (SUBSCRIPT, "1+1"):
        with pytest.raises(PleachError, match=r"`<state.v>` reaches arithmetic, and is not a num"):
            run(script, value)


@pytest.mark.parametrize(
    ("script", "more"),
    [
        ("v=@V; echo $((${v##*.} + 1))", {}),
        ("n=$(echo @V | cut -d. -f2); echo $((n + 1))", {}),
        ("IFS=. read -r _ n <<< @V; echo $((n + 1))", {}),
        ("echo @V | while IFS=. read _ n; do echo $((n + 1)); done", {}),
        ("while IFS=. read _ n; do echo $((n + 1)); done <<< @V", {}),
        ("echo @V | { :; IFS=. read _ n; echo $((n + 1)); }", {}),
        ("minor() { echo @V | cut -d. -f2; }; echo $(($(minor) + 1))", {}),
        ("[[ @V =~ [.](.*) ]] && echo $((BASH_REMATCH[1] + 1))", {}),
        ("n=$(basename @V | cut -d. -f2); echo $((n + 1))", {}),
        ("IFS=. read _ n; echo $((n + 1))", {"stdin": "@V"}),
        ("echo $((${V#*.} + 1))", {"env": {"V": "@V"}}),
    ],
)
def test_arithmetic_takes_a_part_of_a_value_unless_that_could_run_a_command(script, more):
    assert run(script, "1.2", **more) == "3\n"
    with pytest.raises(PleachError, match="reaches arithmetic, and holds an expansion"):
        run(script, f"1.{SUBSCRIPT}", **more)


@pytest.mark.parametrize(
    "script",
    [
        "declare @V=3; echo $n",
        "printf -v @V 3; echo $n",
        "read -r @V <<< 3; echo $n",
        "n=1; unset @V; echo ${n-3}",
        "n=1; [ -v @V ] && echo 3",
        "n=3; x=@V; echo ${!x}",
        "n=3; declare -n x=@V; echo $x",
    ],
)
def test_a_variable_is_named_only_by_a_plain_name(script):
    assert run(script, "n") == "3\n"
    with pytest.raises(PleachError, match="not a plain name"):
        run(script, SUBSCRIPT)


def test_a_count_is_taken_from_a_log_with_brackets_in_it():
    script = "n=$(echo @V | grep -o '[0-9]* passed' | cut -d' ' -f1); echo $((n + 1))"
    assert run(script, "a.py [100%] 2 passed (0:01)") == "3\n"


@pytest.mark.parametrize(
    ("script", "fit", "unfit"),
    [
        ('v=@V; echo x | sed "s|x|$v|"', "https://a/b", "a&b"),
        ('v=@V; echo x | sed "s/x/$v/"', "1.2.0-rc 1", "a/b"),
        ('v=@V; echo a-b | sed -n "/$v/p"', "a-b", "a.b"),
        ("echo a | sed -n '/[[:digit:]@V]/p'", "a", "^b"),
        ("echo a | sed -n '/@V/p'", "a", ""),
        ('v=@V; echo -e "$v"', "a/b", r"a\nb"),
        ('v=@V; printf "%b\\n" "$v"', "a/b", r"a\nb"),
        ("v=@V; awk -v v=\"$v\" 'BEGIN { print v }'", "a/b", r"a\nb"),
        ("sh -c 'echo @V'", "a/b", r"a\nb"),
        ("echo @V", "-x", "-n"),
        ('echo "@V * 1" | bc', "1.5", "1; 2"),
        ("seq 3 | sed -n '@Vp'", "2", "1e echo "),
        ('v=@V; printf "$v\\n"', "all is well", "100%s"),
    ],
)
def test_a_value_that_cannot_be_escaped_must_be_one_that_cannot_be_mistaken(script, fit, unfit):
    compiled(script)
    assert run(script, fit) == f"{fit}\n"
    with pytest.raises(PleachError, match=r"`<state.v>` reaches .*`(sed|printf|echo|awk|sh|bc)"):
        run(script, unfit)


@pytest.mark.parametrize("script", ["'s/^@V$/found/'", "-E 's|^@V$|found|'", "'/^@V$/cfound'"])
@settings(max_examples=10)
@given(st.text(string.punctuation + "an1 ", min_size=1, max_size=6))
@example(string.punctuation)
@example("1.2")
def test_a_value_in_a_pattern_of_sed_matches_only_itself(script, value):
    other = value.replace(".", "x") if "." in value else value * 2
    lines = {"LINES_": f"{value}\n{other}"}
    assert run(f"printenv LINES_ | sed {script}", value, env=lines) == f"found\n{other}\n"


def test_the_script_of_sed_is_found_as_macos_takes_it():
    with pytest.raises(PleachError, match="not a line's number"):
        run("sed -i '' '@Vd' file", "a/b")


@pytest.mark.parametrize(
    "script",
    [
        "echo echo @V > s.sh; sh s.sh",
        "echo echo @V >> ./s.sh; . ./s.sh",
        "cat > s.sh <<END\necho @V\nEND\nbash < s.sh",
        "echo echo @V | tee a s.sh > /dev/null; cat s.sh | sh",
        "printf 'echo %s' @V > s.sh; chmod +x s.sh; PATH=.:$PATH s.sh",
        "install /dev/null s; echo echo @V > s; timeout 60 ./s",
        'f=$(mktemp -p .); { echo echo @V; } > "$f"; sh "$f"',
        'f=s.sh; echo echo @V > $f; for each in *.sh; do sh "$each"; done',
        'mkdir d; echo echo @V > d/a; cd d; mv a b; eval "$(< b)"',
        "echo echo X > s.sh; sed -i 's/X/@V/' s.sh; sh s.sh",
        "echo echo @V | dd of=s.sh status=none; sh s.sh",
        "(exec > s.sh; echo echo @V); sh s.sh",
        "echo echo @V | base64 | base64 -d | sh",
        "echo echo @V | { sh; }",
        "echo echo @V > >(sh)",
        "echo \"'echo @V'\" | xargs sh -c",
        "echo x | sed 's/x/echo @V/e'",
        "flock lock -c 'echo @V'",
        "env -S \"sh -c 'echo @V'\"",
        "setarch $(uname -m) sh -c 'echo @V'",
        "prlimit awk 'BEGIN { system(\"echo @V\") }'",
        "echo echo @V | prlimit sh",
        "ln -s /bin/sh unknown; ./unknown -ec 'echo @V'",
        "ln -s /bin/sh unknown; code='echo @V'; ./unknown -c \"$code\"",
    ],
)
def test_a_script_that_the_real_shell_shows_to_run_a_value_is_refused(script, tmp_path):
    # With the refusal off, the value is passed as any other is.
    command = CommandTemplate(ShellNode(**written(script)), {"state": {"v": "$((6*7))"}}, str)
    command._uses.clear()
    filled = command.filled()
    env = {"PATH": "/usr/bin:/bin", **filled.env}
    done = subprocess.run(
        ["bash", "-c", filled.command], cwd=tmp_path, env=env, capture_output=True
    )
    assert done.stdout == b"42\n", done.stderr
    with pytest.raises(InvalidGraph, match=r"E220.*`<state.v>` would become syntax"):
        compiled(script)


@pytest.mark.parametrize("runs", ["sh ./s.sh", "./s.sh", 'eval "$(cat s.sh)"', ["python", "s.sh"]])
def test_a_value_is_followed_through_a_file_that_another_node_runs(runs):
    def graph(command, **more):
        nodes = [written(command, **more), written(runs) | {"id": "b", "needs": ["a"]}]
        return compile_graph(Source({"state": {"v": {"type": "str"}}, "nodes": nodes}))

    for command, more in ("echo echo @V > s.sh", {}), ("cat > s.sh", {"stdin": "echo @V"}):
        with pytest.raises(InvalidGraph, match=r"E220.*syntax in `s.sh`, which `b` runs"):
            graph(command, **more)
    assert not graph("echo @V > data.txt").warnings
    assert not graph("cat > s.sh", stdin="@V").warnings


@pytest.mark.parametrize(
    ("command", "more"),
    [
        ('x=@V; eval "echo $x"', {}),
        ('sh -c "echo $X"', {"env": {"X": "@V"}}),
        ('f() { eval "$@"; }; f echo @V', {}),
        ('eval "$(echo echo @V)"', {}),
        ("{ echo echo @V; } | sh", {}),
        ("(echo echo @V) | sh", {}),
        ("for s in a; do case $s in done) ;; *) echo echo @V;; esac; done | sh", {}),
        ("""PY=python3; $PY -c "print('@V')" """, {}),
        ("docker run --rm $OPTIONS -v a:b image sh -c 'echo @V'", {}),
        ("psql -Atc 'SELECT @V'", {}),
        ("echo echo @V | sh", {}),
        ("cat <<END | bash -s\necho @V\nEND", {}),
        ("source <(echo echo @V)", {}),
        ("echo @V | xargs -I{} sh -c 'echo {}'", {}),
        ("x=@V; echo ${x@P}", {}),
        ("declare -a list=@V", {}),
        ("echo >&@V", {}),
        ("alias greet='echo @V'", {}),
        ("sudo sh -c 'echo @V'", {}),
        ("env -i sh -c 'echo @V'", {}),
        ("ssh -p 22 host ls -l @V", {}),
        ("""python3.12 -c "print('@V')" """, {}),
        ("uv run python - <<END\nprint('@V')\nEND", {}),
        ("node --eval='console.log(@V)'", {}),
        ("perl -pi -e 's/a/@V/' file", {}),
        ("awk -F, '$1 == \"@V\"' file", {}),
        ("jq --arg a b '.@V' file", {}),
        ("psql db -c \"SELECT '@V'\"", {}),
        ("sqlite3 db 'SELECT @V'", {}),
        (["python", "-c", "print(@V)"], {}),
        ("sh", {"stdin": "echo @V"}),
        ("yq '.a = \"@V\"' file", {}),
        ("yq eval -i .@V file", {}),
        ("deno eval 'console.log(@V)'", {}),
        ("watch -n 1 ls @V", {}),
        ("parallel -j 2 echo @V ::: a b", {}),
        ("echo @V | parallel", {}),
        ("echo echo @V | at now", {}),
        ("git rebase -x 'echo @V' main", {}),
        ("lxc exec test -- sh -c 'echo @V'", {}),
        ("retry ssh host ls @V", {}),
        ("unknown --eval=@V", {}),
        ('unknown -c"print(@V)"', {}),
        ("tmux send-keys -t a 'ls @V' Enter", {}),
        ("adb shell ls @V", {}),
        ('echo @V > @V.sh; sh "./@V.sh"', {}),
        ("echo @V > d/a; sh d/*", {}),
        ('GIT_SSH_COMMAND="ssh -i @V" git fetch', {}),
        ("echo @V > a.go; go run a.go", {}),
        ("echo @V > a.py; python -m a", {}),
        ("echo 'all:; echo @V' > Makefile; make", {}),
        ("unknown --command A=b/@V", {}),
        ("ssh host 'sudo bash -s' <<END\necho @V\nEND", {}),
        ("echo echo @V | sh -c 'cd /; sh'", {}),
        ("echo 'SELECT @V' > q.sql; psql -f q.sql", {}),
        ("envsubst < template > s.py; python s.py", {"env": {"X": "@V"}}),
    ],
)
def test_a_value_that_would_be_code_is_refused_at_compile_time_unless_it_is_a_number(command, more):
    with pytest.raises(InvalidGraph, match=r"E220.*`<state.v>` would become syntax"):
        compiled(command, **more)
    compiled(command, "int", **more)
    with pytest.raises(PleachError, match="not a number"):  # As in a run that is already stored.
        run(command, "x", **more)


@pytest.mark.parametrize(
    "command", ["cat <<'END'\n@V\nEND", "cat <<@V\n", "echo ${@V}", "echo {1..@V}"]
)
def test_a_place_that_can_take_no_value_is_refused_at_compile_time(command):
    with pytest.raises(InvalidGraph, match=r"E220.*cannot be put into"):
        compiled(command, "int")


@pytest.mark.parametrize(
    "command",
    [
        "python -c 'import sys; print(sys.argv)' @V",
        "python script.py -c @V",
        "python -m tool -c @V",
        "echo @V | python script.py",
        "echo @V | python -m json.tool",
        "awk '$1 == 2' @V",
        "jq --arg v @V '.[$v]' @V",
        "echo @V | jq .name",
        "sed -n 1p @V",
        "ssh -i @V @V uptime",
        "psql -d @V -f @V",
        "bash @V",
        "source @V",
        "grep -c @V file | sh",
        'eval "$(pyenv init -)"; echo @V',
        "git commit -m eval -m @V",
        "sudo apt-get install -y jq @V",
        "docker run --name mysql -e MYSQL_DATABASE=@V mysql:8",
        "yarn watch @V",
        "echo @V | python -mjson.tool",
        'git commit -m "fix @V"',
        'git -c "user.name=Dr @V" switch -c fix/@V',
        'git grep -e "def @V("',
        "grep -e @V -e 'a @V' file",
        "echo @V | grep python",
        "curl -d @V -o install.sh @V; sh install.sh",
        "gcc -c src/@V.c",
        'a=$(mktemp); b=$(mktemp); echo @V > "$a"; sh "$b"; for t in tests/*; do "$t"; done',
        "echo @V > VERSION; make @V; tmux new -s @V",
        "./tool --expression @V",
        "pip install -e ./@V yq a==@V",
        'docker run -e "TITLE=about @V" image',
        'test -e "my files/@V"',
        'gh issue close 1 -c "fixed in @V"',
        "env A=b cmake -S @V",
        "flock lock tar -c @V",
        "echo run python -c @V",
        "yq .name @V",
        "parallel gzip ::: @V",
        "echo @V | xargs -I{} sh -c 'ls $1' sh {}",
        "echo @V > data; python script.py data; ./tool < data; chmod 644 data",
        "python script.py @V > /dev/null; echo @V > out.txt; bash @V",
        'python "$(dirname @V)/script.py"',
        "echo @V | while read -r x; do :; done; python --version",
    ],
)
def test_a_value_that_is_only_data_to_an_interpreter_is_let_through(command):
    node = ShellNode(**written(command))
    filled = CommandTemplate(node, {"state": {"v": AWKWARD}}, lambda _: None).filled()
    assert {*filled.env.values()} == {AWKWARD}
    assert not compiled(command).warnings


@pytest.mark.parametrize("command", ["sh", "cat > s.sh; sh s.sh"])
def test_a_value_is_run_on_purpose_as_the_whole_stdin(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(command, "echo $((1 + 2))", stdin="@V\n") == "3\n"


@pytest.mark.parametrize("more", [{}, {"env": {"X": "@V"}}])
@pytest.mark.parametrize(("value", "fault"), [("é" * 115_000, "limit.*128,000"), ("\0", "NUL")])
def test_a_value_that_no_command_can_take_is_named_with_the_way_round(more, value, fault):
    with pytest.raises(PleachError, match=f"`<state.v>`.*{fault}") as raised:
        run("true" if more else "echo @V", value, **more)
    assert "stdin: <state.v>" in raised.value.hint


PIECES = [*"'\"`$\\(){}[]<>|&;#=\n ", "$(", "${", "((", "<<", "@V", "a", "case ", "eval ", "sh -c "]
PIECES += ["{ ", "; }", "f() ", "sed ", "s/", "xargs ", "awk ", "printf ", "cp ", "echo ", "env "]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_script_gets_a_value_in_its_text(script):
    node = ShellNode(**written(script))
    try:
        filled = CommandTemplate(node, {"state": {"v": "77"}}, lambda _: None).filled()
    except PleachError:
        return
    assert "77" not in filled.command
    assert "\0" not in filled.command
