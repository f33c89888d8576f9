<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="MTest" tests="1" skipped="0" failures="0" errors="0" timestamp="2026-12-26T10:18:03.946Z" hostname="host" time="0.009">
  <properties/>
  <testcase name="one" classname="MTest" time="0.004"/>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
