<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-hookdrill">
    <comment>Hookdrill capture file</comment>
    <comment xml:lang="ru">Файл запросов Hookdrill</comment>
    <sub-class-of type="text/plain"/>
    <icon name="hookdrill"/>
    <glob pattern="*.hookdrill"/>
  </mime-type>
</mime-info>
