<testsuite name="Mocha Tests" tests="2" failures="0" errors="1" skipped="0" timestamp="Sat, 26 Dec 2026 10:17:17 GMT" time="0.002">
<testcase classname="cart" name="adds" file="/project/test/a.js" time="0"/>
<testcase classname="cart" name="fails" file="/project/test/a.js" time="0"><failure>red
</failure></testcase>
</testsuite>
