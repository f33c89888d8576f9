<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="MTest" tests="1" skipped="0" failures="0" errors="0" timestamp="2026-12-26T10:18:04.955Z" hostname="host" time="0.007">
  <properties/>
  <testcase name="one" classname="MTest" time="0.003"/>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
