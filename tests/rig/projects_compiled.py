"""Small projects in compiled languages, each with a test of every outcome."""

GO = {
    "go.mod": "module example.test/shop\n\ngo 1.19\n",
    "calc/calc.go": """package calc

func Add(a, b int) int {
	return a + b
}

func Sign(n int) int {
	if n < 0 {
		// No test comes here.
		return -1
	}
	return 1
}
""",
    "calc/calc_test.go": """package calc

import "testing"

func TestAdd(t *testing.T) {
	t.Run("small numbers", func(t *testing.T) {})
	t.Run("wrong", func(t *testing.T) {
		t.Errorf("got %d, want 5", Add(2, 2))
	})
}

func TestSign(t *testing.T) { Sign(1) }

func TestLater(t *testing.T) { t.Skip("not yet") }
""",
}
GO_TROUBLE = {
    "broken/broken_test.go": "package broken\n\nvar x = missing\n",
    "crash/crash_test.go": """package crash

import "testing"

func TestPanics(t *testing.T) {
	panic("out of stock")
}

func TestAfter(t *testing.T) {}
""",
}

_CRATE = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
CARGO = {
    ".gitignore": "target/\n",
    "Cargo.toml": '[workspace]\nmembers = ["calc", "shop"]\nresolver = "2"\n',
    "calc/Cargo.toml": _CRATE.format("calc"),
    "calc/src/lib.rs": "pub mod sums;\n",
    "calc/src/sums.rs": """/// ```
/// assert_eq!(calc::sums::add(1, 1), 2);
/// ```
/// ```ignore
/// calc::sums::add();
/// ```
pub fn add(a: i32, b: i32) -> i32 {
    a + b
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {}

    #[test]
    fn is_wrong() {
        println!("test made_up ... ok");
        assert_eq!(super::add(2, 2), 5);
    }

    #[test]
    #[ignore]
    fn later() {}
}
""",
    "shop/Cargo.toml": _CRATE.format("shop"),
    "shop/tests/till.rs": "#[test]\n#[should_panic]\nfn adds() {\n    panic!()\n}\n",
}
CARGO_TROUBLE = {
    "shop/tests/broken.rs": "#[test]\nfn calls() {\n    missing()\n}\n",
    "shop/tests/crash.rs": """#[test]
fn aborts() {
    std::process::abort()
}

#[test]
fn aborts_not() {}
""",
}

CMAKE = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.21)
project(shop NONE)
enable_testing()
add_test(NAME is_wrong COMMAND sh -c "echo got 4, want 5; exit 1")
add_test(NAME Calc.Adds COMMAND true)
add_test(NAME "adds (a+b)" COMMAND true)
add_test(NAME unbuilt COMMAND missing-program)
add_test(NAME skips COMMAND sh -c "exit 77")
add_test(NAME later COMMAND false)
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(later PROPERTIES DISABLED ON)
""",
}

_JAVA = {
    "calc/src/test/java/shop/CalcTest.java": """package shop;

import org.junit.*;

public class CalcTest {
    @Test public void adds() {}

    @Test public void isWrong() {
        Assert.assertEquals(5, 2 + 2);
    }

    @Ignore @Test public void later() {}
}
""",
    "till/src/test/java/shop/TillTest.java": """package shop;

public class TillTest {
    @org.junit.Test public void adds() {}
}
""",
    "broken/src/test/java/shop/BrokenTest.java": "package shop;\n\nclass BrokenTest { Lost x; }\n",
}
DEBIAN_REPOSITORY = "/usr/share/maven-repo"
"""Debian's Java packages put their files here, and its `4.x` is the JUnit that it has."""

_POM = "<project><modelVersion>4.0.0</modelVersion>{}</project>\n"
_NAME = "<groupId>shop</groupId><artifactId>{}</artifactId><version>1</version>"
_MODULE = f"<parent>{_NAME.format('shop')}</parent><artifactId>{{}}</artifactId>"
MAVEN = _JAVA | {
    "pom.xml": _POM.format(f"""{_NAME.format("shop")}<packaging>pom</packaging>
  <modules><module>calc</module><module>till</module><module>broken</module></modules>
  <properties>
    <maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
    <argLine>-XX:TieredStopAtLevel=1</argLine>
  </properties>
  <dependencies><dependency>
    <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
  </dependency></dependencies>
"""),
    "calc/pom.xml": _POM.format(_MODULE.format("calc")),
    "till/pom.xml": _POM.format(
        _MODULE.format("till")
        + f"<dependencies><dependency>{_NAME.format('calc')}</dependency></dependencies>"
    ),
    "broken/pom.xml": _POM.format(_MODULE.format("broken")),
    ".mvn/maven.config": f"--offline\n-Dmaven.repo.local={DEBIAN_REPOSITORY}\n",
    ".mvn/jvm.config": "-XX:TieredStopAtLevel=1\n",
}
GRADLE = _JAVA | {
    "settings.gradle": "include 'calc', 'till', 'broken'\n",
    "build.gradle": f"""subprojects {{
    apply plugin: 'java'
    repositories {{ maven {{ url = 'file://{DEBIAN_REPOSITORY}' }} }}
    dependencies {{ testImplementation 'junit:junit:4.x' }}
}}
""",
    "gradle.properties": "org.gradle.caching=true\norg.gradle.jvmargs=-XX:TieredStopAtLevel=1\n",
}
JAVA_STATUSES = {
    "calc::shop.CalcTest.adds": "passed",
    "calc::shop.CalcTest.isWrong": "failed",
    "calc::shop.CalcTest.later": "skipped",
    "till::shop.TillTest.adds": "passed",
}
