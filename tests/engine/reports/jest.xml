<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="8" failures="0" errors="0" time="0.871">
  <testsuite name="undefined" errors="0" failures="0" skipped="0" timestamp="2026-12-26T10:17:13" time="0.486" tests="4">
    <testcase classname=" adds" name=" adds" time="0.003">
    </testcase>
    <testcase classname=" later" name=" later" time="0">
    </testcase>
    <testcase classname=" same title" name=" same title" time="0.001">
    </testcase>
    <testcase classname=" same title" name=" same title" time="0">
    </testcase>
    <testcase classname=" flaky" name=" flaky" time="0.001">
    </testcase>
  </testsuite>
  <testsuite name="undefined" errors="0" failures="0" skipped="0" timestamp="2026-12-26T10:17:13" time="0.106" tests="4">
    <testcase classname=" adds" name=" adds" time="0.002">
    </testcase>
    <testcase classname=" later" name=" later" time="0">
    </testcase>
    <testcase classname=" same title" name=" same title" time="0.004">
    </testcase>
    <testcase classname=" same title" name=" same title" time="0.001">
    </testcase>
    <testcase classname=" flaky" name=" flaky" time="0.001">
    </testcase>
  </testsuite>
</testsuites>