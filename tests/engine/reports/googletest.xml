<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="5" failures="1" disabled="1" errors="0" time="0" timestamp="2026-12-26T10:17:20.197" name="AllTests">
  <testsuite name="Cart" tests="3" failures="0" disabled="1" skipped="1" errors="0" time="0" timestamp="2026-12-26T10:17:20.197">
    <testcase name="Adds" file="g.cc" line="2" status="run" result="completed" time="0" timestamp="2026-12-26T10:17:20.197" classname="Cart" />
    <testcase name="DISABLED_Off" file="g.cc" line="2" status="notrun" result="suppressed" time="0" timestamp="1970-01-01T00:00:00.000" classname="Cart" />
    <testcase name="Skips" file="g.cc" line="2" status="run" result="skipped" time="0" timestamp="2026-12-26T10:17:20.197" classname="Cart">
      <skipped message="g.cc:2&#x0A;"><![CDATA[g.cc:2
]]></skipped>
    </testcase>
  </testsuite>
  <testsuite name="N/P" tests="2" failures="1" disabled="0" skipped="0" errors="0" time="0" timestamp="2026-12-26T10:17:20.197">
    <testcase name="Odd/0" value_param="1" file="g.cc" line="3" status="run" result="completed" time="0" timestamp="2026-12-26T10:17:20.197" classname="N/P" />
    <testcase name="Odd/1" value_param="2" file="g.cc" line="3" status="run" result="completed" time="0" timestamp="2026-12-26T10:17:20.197" classname="N/P">
      <failure message="g.cc:3&#x0A;Expected equality of these values:&#x0A;  GetParam()&#x0A;    Which is: 2&#x0A;  1" type=""><![CDATA[g.cc:3
Expected equality of these values:
  GetParam()
    Which is: 2
  1]]></failure>
    </testcase>
  </testsuite>
</testsuites>
