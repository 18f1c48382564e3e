<?xml version="1.0" encoding="UTF-8"?>
<!-- A hotel safe: whoever locks it chooses the code that opens it. -->
<register-automaton>
  <alphabet>
    <inputs>
      <symbol name="lock"><param type="int" name="p"/></symbol>
      <symbol name="unlock"><param type="int" name="p"/></symbol>
    </inputs>
    <outputs>
      <symbol name="ok"/>
      <symbol name="refused"/>
    </outputs>
  </alphabet>
  <globals>
    <variable type="int" name="code">0</variable>
  </globals>
  <locations>
    <location name="Open" initial="true"/>
    <location name="Locked"/>
    <location name="locking"/>
    <location name="opening"/>
    <location name="refusing"/>
  </locations>
  <transitions>
    <transition from="Open" to="locking" symbol="lock">
      <assignments><assign to="code">p</assign></assignments>
    </transition>
    <transition from="Locked" to="opening" symbol="unlock"><guard>p == code</guard></transition>
    <transition from="Locked" to="refusing" symbol="unlock"><guard>p != code</guard></transition>
    <transition from="locking" to="Locked" symbol="ok"/>
    <transition from="opening" to="Open" symbol="ok"/>
    <transition from="refusing" to="Locked" symbol="refused"/>
  </transitions>
</register-automaton>
