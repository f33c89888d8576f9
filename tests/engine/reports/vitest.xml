<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="5" failures="0" errors="0" time="0.023672311">
    <testsuite name="a.test.mjs" timestamp="2026-12-26T10:17:16.362Z" hostname="host" tests="5" failures="0" errors="0" skipped="1" time="0.023672311">
        <testcase classname="a.test.mjs" name="adds" time="0.009044107">
            <system-out>
[32mok[0m

            </system-out>
        </testcase>
        <testcase classname="a.test.mjs" name="later" time="0">
            <skipped/>
        </testcase>
        <testcase classname="a.test.mjs" name="same title" time="0.000237372">
        </testcase>
        <testcase classname="a.test.mjs" name="same title" time="0.000053299">
        </testcase>
        <testcase classname="a.test.mjs" name="flaky" time="0.012698293">
        </testcase>
    </testsuite>
</testsuites>
